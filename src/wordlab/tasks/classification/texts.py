"""From strings to the features that a classifier reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array
from torch import Tensor, nn

from wordlab.errors import WordlabError
from wordlab.nn.pretrained import Pretrained
from wordlab.text.ngrams import NgramBag
from wordlab.text.token_types import NumberedTexts, tokenize_all
from wordlab.text.vocabulary import UNKNOWN, Vocabulary

MOST_WEIGHTS = 300_000_000
"""Training takes about 28 bytes for each weight of the bag."""


class SparseRows(NamedTuple):
    """A sparse (batch, columns) matrix in the form that `embedding_bag` takes."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def times(self, table: Tensor) -> Tensor:
        """The product with a (columns, size) table."""
        if table.is_cpu and table.requires_grad and table.element_size() >= 4 and torch.is_grad_enabled():
            return _ProductOnCpu.apply(self, table)
        weights = self.weights.to(table.dtype)
        return nn.functional.embedding_bag(self.columns, table, self.starts, mode="sum", per_sample_weights=weights)


class _ProductOnCpu(torch.autograd.Function):
    """The table's gradient is the transposed product, which SciPy finds in a fifth of torch's time."""

    @staticmethod
    def forward(ctx: Any, rows: SparseRows, table: Tensor) -> Tensor:
        ctx.rows, ctx.columns = rows, len(table)
        return rows.times(table.detach())

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[None, Tensor]:
        columns, starts, weights = (part.numpy() for part in ctx.rows)
        transposed = csc_array((weights, columns, np.append(starts, len(columns))), shape=(ctx.columns, len(starts)))
        return None, torch.from_numpy(transposed @ outer[0].numpy())


class Texts(NamedTuple):
    """A batch of texts. A part that the model does not use is None."""

    bag: SparseRows | None
    """The n-grams of each text."""
    vectors: Tensor | None
    """(batch, dim): the mean of each text's pretrained vectors."""
    words: SparseRows | None
    """Each trained word's weight in that mean."""


class EncodedTexts(NamedTuple):
    """Any number of texts, with the same parts as `Texts`, ready to be cut into batches."""

    bag: csr_array | None
    vectors: NDArray[np.float32] | None
    words: csr_array | None
    lengths: NDArray[np.int64]

    def batch(self, rows: NDArray[np.int64] | None = None, device: torch.device | None = None) -> Texts:
        """Some of the texts, or all."""

        def convert(part: Any) -> Any:
            part = part if rows is None else part[rows]
            if isinstance(part, np.ndarray):
                return torch.as_tensor(part, device=device)
            arrays = part.indices, part.indptr[:-1], part.data
            return SparseRows(*(torch.as_tensor(array, device=device) for array in arrays))

        return Texts(*(None if part is None else convert(part) for part in (self.bag, self.vectors, self.words)))


@dataclass
class TextFeatures:
    """Which features a model reads.

    Args:
        vocab: The training words.
        ngrams: The bag, or None to do without.
        pretrained: The word vectors, or None to do without.
        freeze: Whether they stay as they are.
    """

    vocab: Vocabulary
    ngrams: NgramBag | None
    pretrained: Pretrained | None
    freeze: bool

    def encode(self, texts: Sequence[str]) -> EncodedTexts:
        bag = means = words = None
        if self.ngrams:
            tokens = tokenize_all(texts, self.vocab.tokenizer)
            bag = self.ngrams.matrix(tokens)
        if self.pretrained:
            # The vectors may tell "Apple" from "apple" even though the vocabulary does not.
            tokens = tokenize_all(texts, replace(self.vocab.tokenizer, lowercase=False))
            means, words = self._means(tokens, self.pretrained)
        return EncodedTexts(bag, means, words, tokens.lengths)

    def _means(self, texts: NumberedTexts, pretrained: Pretrained) -> tuple[NDArray[np.float32], csr_array | None]:
        """Each text's mean vector over the words that have one, and the trained words' weights in it."""
        types, numbers, lengths = texts
        table, has_vector = pretrained(types)
        ids = self.vocab.ids(map(self.vocab.tokenizer.normalise, types))
        trained = (ids != UNKNOWN) & (not self.freeze)
        counted = (has_vector | trained)[numbers]
        rows, numbers = texts.rows[counted], numbers[counted]
        shares = 1 / np.bincount(rows)[rows].astype(np.float32)
        means = csr_array((shares, (rows, numbers)), shape=(len(lengths), len(types))) @ table
        if self.freeze:
            return means, None
        kept = trained[numbers]
        cells = rows[kept], ids[numbers[kept]]
        return means, csr_array((shares[kept], cells), shape=(len(lengths), len(self.vocab)))


class TextLayer(nn.Module):
    """W x + b, where x is a text's bag of n-grams, its mean word vector, or both side by side.

    Args:
        features: What x holds.
        size: The number of outputs.
        random: Whether W starts at random, as a hidden layer needs, or at zero.
    """

    def __init__(self, features: TextFeatures, size: int, *, random: bool = False) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(size))
        self.bag_weight = self.vector_weight = self.changes = None
        if features.ngrams:
            if len(features.ngrams) * size > MOST_WEIGHTS:
                raise WordlabError(
                    f"{len(features.ngrams):,} n-grams times {size:,} outputs make over {MOST_WEIGHTS:,} weights. "
                    f"Set data.max_vocab={MOST_WEIGHTS // size} or lower" + ("." if random else ", or use model=mlp.")
                )
            self.bag_weight = nn.Parameter(torch.zeros(len(features.ngrams), size))
            if random:  # A rare n-gram's first weights stay with it as noise, so they are small.
                nn.init.normal_(self.bag_weight, std=0.01)
        if features.pretrained:
            self.vector_weight = nn.Parameter(torch.randn(features.pretrained.dim, size) * 0.5 * random)
        if features.pretrained and not features.freeze:
            # Vectors are trained by learning a change to each, so other words keep the ones they came with.
            self.changes = nn.Parameter(torch.zeros(len(features.vocab), features.pretrained.dim))

    def forward(self, texts: Texts) -> Tensor:
        """(batch, size)."""
        outputs: Tensor = self.bias
        if texts.bag and self.bag_weight is not None:
            outputs = outputs + texts.bag.times(self.bag_weight)
        if (means := texts.vectors) is not None and self.vector_weight is not None:
            if texts.words and self.changes is not None:
                means = means + texts.words.times(self.changes)
            outputs = outputs + means @ self.vector_weight
        return outputs
