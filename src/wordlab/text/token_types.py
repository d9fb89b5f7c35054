"""Texts as numbers into the list of their different tokens, so that each token is looked at only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.text.batching import in_batches
from wordlab.text.tokenizer import Tokenizer

MARK = "\0"
"""Closes a text among others. No text file holds it, and it stands as a token of its own."""


class NumberedTexts(NamedTuple):
    types: list[str]  # the different tokens, in order of first use
    numbers: NDArray[np.int64]  # each token's place in `types`, with the texts laid end to end
    lengths: NDArray[np.int64]  # the tokens in each text

    @property
    def rows(self) -> NDArray[np.int64]:
        """The text that each token is in."""
        return np.arange(len(self.lengths)).repeat(self.lengths)


def number_types(texts: Sequence[Sequence[str]]) -> NumberedTexts:
    """Numbers texts that are lists of tokens."""
    return NumberedTexts(*_number(chain.from_iterable(texts)), np.fromiter(map(len, texts), np.int64, len(texts)))


def tokenize_all(texts: Iterable[str], tokenizer: Tokenizer) -> NumberedTexts:
    """The tokens that `tokenizer` finds in each text. Each different piece between spaces is tokenised once."""
    groups = list(in_batches(texts))
    if tokenizer.phrases or any(MARK in "".join(group) for group in groups):
        return number_types(list(map(tokenizer, chain.from_iterable(groups))))
    pieces = _split_together(groups, str.split)
    types, numbers, sizes = _split_together([pieces.types], tokenizer)
    starts, sizes = (sizes.cumsum() - sizes)[pieces.numbers], sizes[pieces.numbers]
    lengths = np.bincount(pieces.rows, sizes, len(pieces.lengths)).astype(np.int64)
    return NumberedTexts(types, stretches(numbers, starts, sizes), lengths)


def _split_together(groups: list[list[str]], split: Callable[[str], list[str]]) -> NumberedTexts:
    """A call for each text would cost more than the splitting, so there is one for each group, with marks between."""
    tokens = chain.from_iterable(split(f" {MARK} ".join([*group, ""])) for group in groups)
    types, numbers = _number(chain([MARK], tokens))
    return NumberedTexts(types[1:], numbers[numbers > 0] - 1, np.diff(np.flatnonzero(numbers == 0)) - 1)


def _number(tokens: Iterable[str]) -> tuple[list[str], NDArray[np.int64]]:
    types: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(types.__getitem__, tokens), np.int64)
    return list(types), numbers


def stretches(values: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """`values[start : start + size]` for each start and size, laid end to end."""
    places = np.repeat(starts - (np.cumsum(sizes, dtype=sizes.dtype) - sizes), sizes)
    places += np.arange(len(places), dtype=places.dtype)
    return values.take(places)
