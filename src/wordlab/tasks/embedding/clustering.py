"""Finds the senses of frequent words by spherical k-means on their contexts."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize

from wordlab.data.token_stream import TokenStream
from wordlab.kernels.senses import choose
from wordlab.kernels.simd import as_rows, padded, padded_copy
from wordlab.kernels.word2vec import Windows
from wordlab.tasks.embedding.fused import SPAN
from wordlab.tasks.embedding.windows import Span, plan_spans

PASSES = 12
MOST_SPANS = 1024
"""A pass reads a sample of a large corpus."""
GROUPS = 4
"""A pass is summed in so many parts, whatever the number of threads, so that it always gives the same centres."""


class SenseClusters(nn.Module):
    """Holds what `SenseVectors` needs to choose a sense. Until it has learnt, no word has any."""

    clues: Tensor
    centres: Tensor
    shares: Tensor

    def __init__(self, words: int, split: int, senses: int, dim: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.register_buffer("clues", torch.zeros(words, dim))
        self.register_buffer("centres", torch.zeros(split, senses, dim))
        self.register_buffer("shares", torch.zeros(split, senses))
        self._tables: tuple[Any, ...] | None = None

    def learn(self, vectors: Tensor, text: TokenStream, sample: Callable[[Span], Windows]) -> None:
        """Lloyd's algorithm, for all words at once. Each pass streams the text, so no context is ever stored."""
        share = torch.from_numpy(text.vocab.counts / text.vocab.counts.sum()).float()
        vectors = normalize(vectors.detach())
        # The documents of this idf are the windows. What all words have in common is no clue, so it is taken out.
        idf = -torch.log1p(-torch.exp(-share.double() * 2 * self.reach)).float()
        self.clues = normalize(vectors - share @ vectors) * idf[:, None]
        rng = np.random.default_rng(0)  # the same in every process of a run, and when it resumes
        self.centres = normalize(torch.from_numpy(rng.standard_normal(self.centres.shape, np.float32)), dim=2)
        self.shares = torch.ones_like(self.shares)
        for _ in range(PASSES):
            self._tables = None
            groups = np.array_split(plan_spans(len(text), SPAN, rng)[:MOST_SPANS], GROUPS)
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                sums, counts = map(sum, zip(*pool.map(partial(self._sum_contexts, sample), groups), strict=True))
            self.centres = normalize(torch.as_tensor(sums).reshape(self.centres.shape), dim=2)
            self.shares = normalize(torch.as_tensor(counts).reshape(self.shares.shape).float(), p=1)
        self.shares, order = self.shares.sort(descending=True)
        self.centres, self._tables = self.centres.take_along_dim(order[..., None], 1), None

    def relabel(self, tokens: NDArray[np.int32]) -> NDArray[np.int32]:
        """The row of each token's sense, counted on from the words' rows; or its own id, if it has none."""
        if not self.shares.any():
            return tokens
        chosen = self._choose(tokens, padded(0, self.clues.shape[1]))
        return np.where(chosen < 0, tokens, chosen + len(self.clues))

    def _sum_contexts(self, sample: Callable[[Span], Windows], spans: Iterable[Any]) -> tuple[NDArray[Any], ...]:
        dim = self.clues.shape[1]
        sums, counts = padded(self.shares.numel(), dim), np.zeros(self.shares.numel() + 1)
        for span in spans:
            counts += np.bincount(self._choose(sample(span).tokens, sums) + 1, minlength=len(counts))
        return sums[:, :dim], counts[1:]

    def _choose(self, tokens: NDArray[np.int32], sums: NDArray[np.float32]) -> NDArray[np.int32]:
        if self._tables is None:
            self._tables = _rows(self.clues), _rows(self.centres.flatten(0, 1)), (self.shares > 0).numpy(force=True)
        chosen = np.empty_like(tokens)
        choose(tokens, *self._tables, self.reach, chosen, as_rows(sums))
        return chosen


def _rows(table: Tensor) -> NDArray[np.void]:
    return as_rows(padded_copy(table.numpy(force=True)))
