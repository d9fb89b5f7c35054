"""What a token's spelling says about it: its shape and affixes, as rows of one table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, repeat
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordlab.storage import read_json, write_json

_AFFIXES = [slice(1), slice(2), slice(3), slice(-1, None), slice(-2, None), slice(-3, None), slice(-4, None)]
_LONG_RUN = re.compile(r"(.)\1\1+")


class _CharacterClasses(dict[int, str]):
    """A table for `str.translate` that fills itself, since Unicode is too large to list."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        self[code] = "X" if char.isupper() else "x" if char.isalpha() else "9" if char.isdigit() else char
        return self[code]


_CLASSES = _CharacterClasses()


@lru_cache(maxsize=4096)
def _shorten(classes: str) -> str:
    return _LONG_RUN.sub(r"\1\1", classes)


def shape(token: str) -> str:
    """`McCain-2008` -> `XxXxx-99`: the class of each character, with runs cut to two."""
    return _shorten(token.translate(_CLASSES))


def _features(tokens: Sequence[str]) -> Iterator[Iterable[str]]:
    """For each kind of feature in turn, its value for every token."""
    tokens = [unicodedata.normalize("NFC", token) for token in tokens]
    yield map(shape, tokens)
    lowered = list(map(str.lower, tokens))
    for affix in _AFFIXES:
        yield map(itemgetter(affix), lowered)


class Spelling:
    """Numbers shapes, prefixes of 1 to 3 letters and suffixes of 1 to 4.

    Args:
        known: For each kind of feature, the values that have a row, and their counts. Its other values share the
            row whose number is that of the kind.
    """

    def __init__(self, known: Sequence[Mapping[str, int]]) -> None:
        self.known = known
        rows = count(len(known))
        self._rows = [dict(zip(values, rows, strict=False)) for values in known]

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], min_count: int) -> Self:
        """Keeps the features that occur `min_count` times, given how often each token does."""
        known = []
        for values in _features(list(counts)):
            totals: Counter[str] = Counter()
            for value, times in zip(values, counts.values(), strict=True):
                totals[value] += times
            known.append({value: total for value, total in totals.most_common() if total >= min_count})
        return cls(known)

    def __len__(self) -> int:
        return sum(len(values) + 1 for values in self.known)

    @property
    def counts(self) -> list[int]:
        """How often each row's feature occurred in training."""
        return [0] * len(self.known) + [times for values in self.known for times in values.values()]

    def rows(self, tokens: Sequence[str]) -> NDArray[np.int64]:
        """(tokens, kinds of feature)."""
        columns = [
            np.fromiter(map(self._rows[kind].get, values, repeat(kind)), np.int64, len(tokens))
            for kind, values in enumerate(_features(tokens))
        ]
        return np.stack(columns, axis=1)

    def save(self, folder: Path) -> None:
        write_json(folder / "spelling.json", self.known, indent=None)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / "spelling.json"))
