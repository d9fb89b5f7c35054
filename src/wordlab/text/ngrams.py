"""A text as a bag of its words, their stems, and short runs of words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array, vstack

from wordlab.text.token_types import NumberedTexts

STEM = 5
"""A word of this many letters or more also counts as its first letters, which "boring" shares with "boringly"."""

Keys = NDArray[np.uint64]
_ROW_BITS = 14
_ROWS = 1 << _ROW_BITS
_ODD, _EDGE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)


def _scrambled(keys: NDArray[Any]) -> NDArray[Any]:
    """SplitMix64's last step, in which every bit of the result depends on every bit given."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> 31


def _hashes(words: Sequence[str]) -> tuple[Keys, Keys]:
    """The key of each word, and that of its stem or else 0. It sums a random number for each letter in its place."""
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    starts = sizes.cumsum() - sizes
    letters = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), "<u4")
    places = np.arange(1, len(letters) + 1) - starts.repeat(sizes)
    sums = np.zeros(len(letters) + 1, np.uint64)
    _scrambled((places << 32 | letters).view(np.uint64)).cumsum(out=sums[1:])
    stems = _scrambled(sums.take(starts + STEM, mode="clip") - sums[starts] + _ODD)
    return _scrambled(sums[starts + sizes] - sums[starts]), stems * (sizes >= STEM)


def _firsts(keys: Keys) -> NDArray[np.bool_]:
    """Which of some sorted keys are no repeats."""
    return np.append(True, keys[1:] != keys[:-1])[: len(keys)]


def _bags(texts: NumberedTexts, order: int) -> Iterator[tuple[Keys, NDArray[np.int32], int]]:
    """For each group of texts: the keys of its n-grams, sorted; the text of each; and how many texts it has.

    An n-gram is known by a 50-bit hash, so that runs of words are formed by arithmetic and not from strings. Its
    text's number fills the other bits, and one sort both orders the n-grams and finds a text's repeats.
    """
    words, stems = _hashes(texts.types)
    bounds = np.append(0, texts.lengths.cumsum())
    for first in range(0, len(texts.lengths), _ROWS):
        lengths = texts.lengths[first : first + _ROWS]
        numbers = texts.numbers[bounds[first] : bounds[first + len(lengths)]]
        keys, rows = _ngrams(words[numbers], stems[numbers], lengths, order)
        cells = np.sort(keys << _ROW_BITS | rows.view(np.uint64))
        cells = cells[_firsts(cells)]
        yield cells >> _ROW_BITS, (cells & _ROWS - 1).astype(np.int32), len(lengths)


def _ngrams(words: Keys, stems: Keys, lengths: NDArray[np.int64], order: int) -> tuple[Keys, NDArray[np.int64]]:
    """The keys of all n-grams, and the text of each. A text has an edge at each end: "starts with what" is a run."""
    text_of = np.arange(len(lengths)).repeat(lengths)
    keys, rows = [words, stems[stems > 0]], [text_of, text_of[stems > 0]]
    # The texts are laid end to end with their edges. `runs` has the key of the n words that start at each place.
    runs = edged = np.full(len(words) + 2 * len(lengths), _EDGE)
    edged[np.arange(len(words)) + 2 * text_of + 1] = words
    text_of = np.arange(len(lengths)).repeat(lengths + 2)
    for n in range(1, order):
        runs = runs[:-1] * _ODD + edged[n:]
        in_one_text = text_of[:-n] == text_of[n:]
        keys.append(runs[in_one_text])
        rows.append(text_of[n:][in_one_text])
    return np.concatenate(keys), np.concatenate(rows)


class NgramBag:
    """Numbers the n-grams of the training texts.

    Args:
        keys: The n-grams that have a column, sorted.
        order: The most words in one.
    """

    def __init__(self, keys: Keys, order: int) -> None:
        self.keys, self.order = keys, order

    @classmethod
    def from_texts(cls, texts: NumberedTexts, order: int, min_count: int, max_size: int | None) -> Self:
        """Keeps the n-grams that are in most texts, and in `min_count` at least."""
        keys, counts = np.unique(np.concatenate([keys for keys, _, _ in _bags(texts, order)]), return_counts=True)
        frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        return cls(np.sort(keys[frequent[:max_size]]), order)

    def __len__(self) -> int:
        return len(self.keys)

    def matrix(self, texts: NumberedTexts) -> csr_array:
        """(texts, n-grams): 1 / sqrt(size of the text's bag) for each n-gram in it, so that all texts weigh alike."""
        groups = [self._matrix(*group) for group in _bags(texts, self.order)]
        return groups[0] if len(groups) == 1 else vstack(groups, "csr")

    def _matrix(self, keys: Keys, rows: NDArray[np.int32], texts: int) -> csr_array:
        starts = np.flatnonzero(_firsts(keys))  # Each different key is looked up once. -1 is for those with no column.
        columns = np.searchsorted(self.keys[:-1], keys[starts]).astype(np.int32)
        columns[self.keys[columns] != keys[starts]] = -1
        columns = columns.repeat(np.diff(starts, append=len(keys)))
        weights = np.bincount(rows, minlength=texts).clip(1).astype(np.float32) ** -0.5
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        return csr_array((weights[rows], (rows, columns)), shape=(texts, len(self)))

    def save(self, folder: Path) -> None:
        save_file({"keys": self.keys, "order": np.array([self.order])}, folder / "ngrams.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / "ngrams.safetensors")
        return cls(stored["keys"], int(stored["order"][0]))
