"""Vectors for unseen words, from their character n-grams (Bojanowski et al., 2017)."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.text.tokenizer import JOINER
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors.vectors import Vectors

LONGEST_SPELLING = 100
"""N-grams are taken from a word's first so many characters. Longer tokens are hashes or addresses."""


class Hashing(NamedTuple):
    shortest: int
    longest: int
    buckets: int

    def __call__(self, word: str) -> list[int]:
        """The bucket of each n-gram of <word>."""
        marked = f"<{word}>"[:LONGEST_SPELLING]
        sizes = range(self.shortest, min(self.longest, len(marked)) + 1)
        ngrams = (marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1))
        return [crc32(ngram.encode(errors="replace")) % self.buckets for ngram in ngrams]


class SubwordVectors(Vectors):
    """Word vectors that also answer for any word that shares an n-gram with the vocabulary.

    Args:
        hashing: The three numbers of a `Hashing`.
        buckets: The buckets that the vocabulary's n-grams fall in, sorted. No others were trained.
        ngrams: (buckets, dim) their vectors.
    """

    stored = ("hashing", "buckets", "ngrams")

    def __init__(
        self,
        vocab: Vocabulary,
        matrix: NDArray[np.float32],
        hashing: ArrayLike,
        buckets: NDArray[np.int64],
        ngrams: NDArray[np.float32],
    ) -> None:
        super().__init__(vocab, matrix)
        self.hashing = Hashing(*np.asarray(hashing).tolist())
        self.buckets = buckets
        self.ngrams = ngrams

    def _vector(self, word: str) -> NDArray[np.float32]:
        if word not in self and (vector := self._spell(JOINER.join(self.vocab.tokenizer(word)))) is not None:
            return vector
        return super()._vector(word)

    def lookup(self, tokens: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        matrix, found = super().lookup(tokens)
        for at in np.flatnonzero(~found).tolist():
            if (vector := self._spell(self.vocab.tokenizer.normalise(tokens[at]))) is not None:
                matrix[at], found[at] = vector, True
        return matrix, found

    def _spell(self, token: str) -> NDArray[np.float32] | None:
        wanted = np.array(self.hashing(token) if len(self.buckets) else [], np.int64)
        rows = np.searchsorted(self.buckets[:-1], wanted)
        rows = rows[self.buckets[rows] == wanted]
        # A bucket that was never trained counts as zeros, so a word that is spelt like few others is short.
        return self.ngrams[rows].sum(0) / np.float32(len(wanted)) if len(rows) else None
