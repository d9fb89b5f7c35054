"""A text as a bag of its words, their stems, and short runs of words."""

from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from wordlab.text.token_types import number_types

STEM = 5
"""A word of this many letters or more also counts as its first letters, which "boring" shares with "boringly"."""

Keys = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)


def _hashes(words: Sequence[str]) -> Keys:
    digests = [blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest() for word in words]
    return np.frombuffer(b"".join(digests), "<u8")


def _bags(texts: Sequence[list[str]], order: int) -> tuple[Keys, csr_array]:
    """The sorted keys of all the n-grams in the texts, and (texts, keys): which text holds which.

    An n-gram is known by a 64-bit hash, so that runs of words are formed by arithmetic and not from strings.
    An empty word marks each end of a text, so that a run can say "starts with what".
    """
    types, numbers = number_types(["", *words, ""] for words in texts)
    text_of = np.repeat(np.arange(len(texts)), [len(words) + 2 for words in texts])
    lengths = np.array(list(map(len, types)))[numbers]
    words = _hashes(types)[numbers]
    stems = ~_hashes([word[:STEM] for word in types])[numbers]
    keys, rows = [words[lengths > 0], stems[lengths >= STEM]], [text_of[lengths > 0], text_of[lengths >= STEM]]
    runs = words
    for n in range(1, order):
        runs = runs[:-1] * _MIX + words[n:]
        in_one_text = text_of[:-n] == text_of[n:]
        keys.append(runs[in_one_text])
        rows.append(text_of[n:][in_one_text])
    distinct, columns = np.unique(np.concatenate(keys), return_inverse=True)
    cells = np.concatenate(rows), columns
    return distinct, csr_array((np.ones(len(columns), np.bool_), cells), shape=(len(texts), len(distinct)))


class NgramBag:
    """Numbers the n-grams of the training texts.

    Args:
        keys: The n-grams that have a column, sorted.
        order: The most words in one.
    """

    def __init__(self, keys: Keys, order: int) -> None:
        self.keys, self.order = keys, order

    @classmethod
    def from_texts(cls, texts: Sequence[list[str]], order: int, min_count: int, max_size: int | None) -> Self:
        """Keeps the n-grams that are in most texts, and in `min_count` at least."""
        keys, bags = _bags(texts, order)
        counts = np.bincount(bags.indices)
        frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        return cls(np.sort(keys[frequent[:max_size]]), order)

    def __len__(self) -> int:
        return len(self.keys)

    def matrix(self, texts: Sequence[list[str]]) -> csr_array:
        """(texts, n-grams): 1 / sqrt(size of the text's bag) for each n-gram in it, so that all texts weigh alike."""
        keys, bags = _bags(texts, self.order)
        sizes = np.diff(bags.indptr)
        columns = np.minimum(np.searchsorted(self.keys, keys), len(self) - 1)
        weights = np.repeat(sizes, sizes).astype(np.float32) ** -0.5 * (self.keys[columns] == keys)[bags.indices]
        matrix = csr_array((weights, columns[bags.indices], bags.indptr), shape=(len(texts), len(self)))
        matrix.eliminate_zeros()
        return matrix

    def save(self, folder: Path) -> None:
        save_file({"keys": self.keys, "order": np.array([self.order])}, folder / "ngrams.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / "ngrams.safetensors")
        return cls(stored["keys"], int(stored["order"][0]))
