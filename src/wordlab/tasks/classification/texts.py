"""From strings to the features that a classifier reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor, nn

from wordlab.nn.pretrained import Pretrained
from wordlab.text.ngrams import NgramBag
from wordlab.text.token_types import number_types
from wordlab.text.vocabulary import UNKNOWN, Vocabulary


class SparseRows(NamedTuple):
    """A sparse (batch, columns) matrix in the form that `embedding_bag` takes."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def times(self, table: Tensor) -> Tensor:
        """The product with a (columns, size) table."""
        weights = self.weights.to(table.dtype)
        return nn.functional.embedding_bag(self.columns, table, self.starts, mode="sum", per_sample_weights=weights)


class Texts(NamedTuple):
    """A batch of texts. A part that the model does not use has no columns."""

    bag: SparseRows
    """The n-grams of each text."""
    vectors: Tensor
    """(batch, dim): the mean of each text's pretrained vectors."""
    words: SparseRows
    """Each trained word's weight in that mean."""


class EncodedTexts(NamedTuple):
    """Any number of texts, with the same parts as `Texts`, ready to be cut into batches."""

    bag: csr_array
    vectors: NDArray[np.float32]
    words: csr_array
    lengths: NDArray[np.int64]

    def batch(self, rows: NDArray[np.int64], device: torch.device | None = None) -> Texts:
        def sparse(matrix: csr_array) -> SparseRows:
            arrays = matrix.indices, matrix.indptr[:-1], matrix.data
            return SparseRows(*(torch.as_tensor(array, device=device) for array in arrays))

        vectors = torch.as_tensor(self.vectors[rows], device=device)
        return Texts(sparse(self.bag[rows]), vectors, sparse(self.words[rows]))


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
        nothing = csr_array((len(texts), 0), dtype=np.float32)
        bag, means, words = nothing, nothing.toarray(), nothing
        if self.ngrams:
            tokens = list(map(self.vocab.tokenizer, texts))
            bag = self.ngrams.matrix(tokens)
        if self.pretrained:
            # The vectors may tell "Apple" from "apple" even though the vocabulary does not.
            tokens = list(map(replace(self.vocab.tokenizer, lowercase=False), texts))
            means, words = self._means(tokens, self.pretrained)
        return EncodedTexts(bag, means, words, np.fromiter(map(len, tokens), np.int64, len(tokens)))

    def _means(self, texts: list[list[str]], pretrained: Pretrained) -> tuple[NDArray[np.float32], csr_array]:
        """Each text's mean vector over the words that have one, and the trained words' weights in it."""
        types, numbers = number_types(texts)
        table, has_vector = pretrained(types)
        ids = self.vocab.ids(map(self.vocab.tokenizer.normalise, types))
        trained = (ids != UNKNOWN) & (not self.freeze)
        counted = (has_vector | trained)[numbers]
        rows, numbers = np.repeat(np.arange(len(texts)), list(map(len, texts)))[counted], numbers[counted]
        shares = 1 / np.bincount(rows)[rows].astype(np.float32)
        means = csr_array((shares, (rows, numbers)), shape=(len(texts), len(types))) @ table
        kept = trained[numbers]
        cells = rows[kept], ids[numbers[kept]]
        return means, csr_array((shares[kept], cells), shape=(len(texts), len(self.vocab)))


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
        if features.ngrams:  # A rare n-gram's first weights stay with it as noise, so they are small.
            self.bag_weight = nn.Parameter(torch.randn(len(features.ngrams), size) * 0.01 * random)
        if features.pretrained:
            self.vector_weight = nn.Parameter(torch.randn(features.pretrained.dim, size) * 0.5 * random)
        if features.pretrained and not features.freeze:
            # Vectors are trained by learning a change to each, so other words keep the ones they came with.
            self.changes = nn.Parameter(torch.zeros(len(features.vocab), features.pretrained.dim))

    def forward(self, texts: Texts) -> Tensor:
        """(batch, size)."""
        outputs: Tensor = self.bias
        if self.bag_weight is not None:
            outputs = outputs + texts.bag.times(self.bag_weight)
        if self.vector_weight is not None:
            means = texts.vectors if self.changes is None else texts.vectors + texts.words.times(self.changes)
            outputs = outputs + means @ self.vector_weight
        return outputs
