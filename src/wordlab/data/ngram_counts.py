"""The n-grams of a text, counted a block at a time, so that memory grows with the table and not with the text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

BLOCK = 1 << 22
"""The fewest tokens that are sorted at a time."""


@dataclass
class Grams:
    """The n-grams of one length. An n-gram's number is its place here.

    Attributes:
        keys: Sorted. The number of the n-gram without its last word, times the number of symbols, plus that word.
        counts: How often each occurs.
        suffixes: The number of the n-gram without its first word.
    """

    keys: Numbers
    counts: Numbers
    suffixes: Numbers

    def include(self, keys: Numbers) -> tuple[Numbers, Numbers]:
        """Makes room for some keys. Returns their numbers, and the new number of each earlier n-gram."""
        distinct, which = np.unique(keys, return_inverse=True)
        if not len(self.keys):
            self.keys, self.counts, self.suffixes = distinct, np.zeros_like(distinct), np.zeros_like(distinct)
            return which, which[:0]
        places = np.searchsorted(self.keys, distinct)
        new = self.keys.take(places, mode="clip") != distinct
        places += new.cumsum() - new
        earlier = np.ones(len(self.keys) + np.count_nonzero(new), np.bool_)
        earlier[places[new]] = False
        moved = np.flatnonzero(earlier)
        for name in ("keys", "counts", "suffixes"):
            grown = np.zeros(len(earlier), np.int64)
            grown[moved] = getattr(self, name)
            setattr(self, name, grown)
        self.keys[places] = distinct
        return places[which], moved


def count_ngrams(read: Callable[[slice], Numbers], length: int, symbols: int, line_end: int, order: int) -> list[Grams]:
    """The n-grams of each length up to `order`. None spans two lines, but a line end may be the first word.

    Args:
        read: Gives a stretch of the text, as numbers below `symbols`.
        length: The length of the text.
    """
    nothing = np.zeros(0, np.int64)
    tables = [Grams(np.arange(symbols), np.zeros(symbols, np.int64), nothing)]
    tables += [Grams(nothing, nothing, nothing) for _ in range(1, order)]
    start = 0
    while start < length:
        # Each block rewrites the tables, so blocks grow with them, and the time stays in proportion to the text.
        stop = min(start + max(BLOCK, len(tables[-1].keys) // 2), length)
        words = read(slice(max(start - order, 0), stop))
        words = np.append(line_end, words) if start < order else words
        _add(tables, words, len(words) - (stop - start), line_end)
        start = stop
    return tables


def _add(tables: list[Grams], words: Numbers, first: int, line_end: int) -> None:
    """Counts the n-grams that end at `first` or later. The words before it are context."""
    symbols = len(tables[0].keys)
    tables[0].counts += np.bincount(words[first:], minlength=symbols)
    ending = words.copy()  # the number of the n-gram, one word shorter, that ends at each position
    moved = tables[0].keys  # the new number of each such n-gram of earlier blocks
    at = np.arange(1, len(words))  # where an n-gram of this length ends
    for table in tables[1:]:
        # The table below has made room for its new n-grams, so the numbers that point into it are out of date.
        contexts = table.keys // symbols
        table.keys += (moved[contexts] - contexts) * symbols
        table.suffixes = moved[table.suffixes]

        numbers, moved = table.include(ending[at - 1] * symbols + words[at])
        table.counts += np.bincount(numbers[np.searchsorted(at, first) :], minlength=len(table.keys))
        table.suffixes[numbers] = ending[at]
        ending[at] = numbers
        at = at[(words[at] != line_end) & (at + 1 < len(words))] + 1
