"""Word2vec's random choices: which words to keep, how far to look, and which negatives to draw."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordlab.data.token_stream import TokenStream
from wordlab.kernels.sampling import alias_table, as_thresholds, draw, subsample
from wordlab.kernels.word2vec import Windows
from wordlab.text.vocabulary import LINE_END

SubsampleRule = Literal["word2vec", "paper"]
Span = tuple[int, int, int]
"""The start and end of a stretch of the corpus, and the seed of its random choices."""


class WindowBatch(NamedTuple):
    centre: Tensor  # (batch,) word ids
    context: Tensor  # (batch, places) input rows, which are word ids unless the model says otherwise
    mask: Tensor  # (batch, places), true where `context` holds a word; at least one in each row
    negatives: Tensor  # (batch, draws) word ids
    tokens: int


def plan_spans(length: int, size: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Spans of about `size` tokens that cover a corpus once, in random order. (spans, 3)"""
    cuts = np.linspace(0, length, -(-length // size) + 1).astype(np.int64)
    spans = np.stack([cuts[:-1], cuts[1:], rng.integers(2**62, size=len(cuts) - 1)], axis=1)
    return spans[rng.permutation(len(spans))]


class WindowSampler:
    """Makes the same windows for the fused kernel and for the torch loss.

    Args:
        counts: Each word's count in the corpus.
        reach: How far a window may reach to the left and to the right of its centre.
        negatives: How many negatives each window gets.
        threshold: Words with more than this share of the corpus are subsampled.
    """

    def __init__(
        self,
        counts: NDArray[np.int64],
        reach: tuple[int, int],
        negatives: int,
        threshold: float,
        rule: SubsampleRule,
    ) -> None:
        self.reach = reach
        self.negatives = negatives
        ratio = threshold * counts.sum() / counts if threshold else np.ones(len(counts))
        self.keep_chances = np.minimum(np.sqrt(ratio) + (ratio if rule == "word2vec" else 0), 1)
        self.noise_shares = counts**0.75 / (counts**0.75).sum()
        self.keep, self.noise = as_thresholds(self.keep_chances), alias_table(self.noise_shares)

    def sample(self, stream: TokenStream, span: Span) -> Windows:
        """A window for each word that is kept in a span. The text on either side lends them context."""
        start, stop, seed = span
        rng, margin = np.random.default_rng(seed), 8 * max(self.reach)
        before, inside, after = (
            tokens[: subsample(tokens, self.keep, rng.integers(2**62), tokens)]
            for tokens in (
                stream[max(start - margin, 0) : start],
                stream[start:stop],
                stream[stop : stop + margin],
            )
        )
        tokens = np.concatenate([before, inside, after])
        radius = np.zeros(len(tokens), np.int32)
        radius[len(before) :][: len(inside)] = rng.integers(1, max(self.reach) + 1, len(inside), np.int32)
        negatives = np.empty((len(tokens), self.negatives), np.int32)
        draw(self.noise, rng.integers(2**62), negatives.ravel())
        left, right = (np.minimum(radius, reach) for reach in self.reach)
        return Windows(tokens, left, right, negatives, inputs=tokens)

    def as_batch(self, windows: Windows, tokens: int) -> WindowBatch:
        offsets = np.r_[-self.reach[0] : 0, 1 : self.reach[1] + 1]
        words = np.pad(windows.tokens, self.reach, constant_values=LINE_END)
        line = np.cumsum(words == LINE_END)
        centres = np.arange(len(windows.tokens))[:, None] + self.reach[0]
        context = np.pad(windows.inputs, self.reach, constant_values=LINE_END)[centres + offsets]
        mask = (context >= 0) & (line[centres + offsets] == line[centres]) & (words[centres] >= 0)
        mask &= (offsets >= -windows.left[:, None]) & (offsets <= windows.right[:, None])
        rows = mask.any(axis=1)
        centre, context, negatives = (
            torch.from_numpy(ids[rows]).long() for ids in (windows.tokens, context * mask, windows.negatives)
        )
        return WindowBatch(centre, context, torch.from_numpy(mask[rows]), negatives, tokens)
