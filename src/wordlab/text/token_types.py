"""Texts as numbers into the list of their different tokens, so that each token is looked at only once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.text.tokenizer import Tokenizer


class NumberedTexts(NamedTuple):
    types: list[str]  # the different tokens, in order of first use
    numbers: NDArray[np.int64]  # each token's place in `types`, with the texts laid end to end
    lengths: NDArray[np.int64]  # the tokens in each text

    @property
    def rows(self) -> NDArray[np.int64]:
        """The text that each token is in."""
        return np.arange(len(self.lengths)).repeat(self.lengths)


def number_types(texts: Iterable[Sequence[str]]) -> NumberedTexts:
    """Numbers texts that are lists of tokens."""
    types: defaultdict[str, int] = defaultdict(count().__next__)
    lengths: list[int] = []
    # Each list is dropped as soon as it has been read.
    tokens = chain.from_iterable(lengths.append(len(text)) or text for text in texts)  # type: ignore[func-returns-value]
    numbers = np.fromiter(map(types.__getitem__, tokens), np.int64)
    return NumberedTexts(list(types), numbers, np.array(lengths, np.int64))


def tokenize_all(texts: Iterable[str], tokenizer: Tokenizer) -> NumberedTexts:
    """Like `number_types(map(tokenizer, texts))`, but each different piece between spaces is tokenised once."""
    pieces = number_types(map(str.split, texts))
    types, numbers, sizes = number_types(map(tokenizer, pieces.types))
    starts, sizes = (sizes.cumsum() - sizes)[pieces.numbers], sizes[pieces.numbers]
    lengths = np.bincount(pieces.rows, sizes, len(pieces.lengths)).astype(np.int64)
    return NumberedTexts(types, stretches(numbers, starts, sizes), lengths)


def stretches(values: NDArray[Any], starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """`values[start : start + size]` for each start and size, laid end to end."""
    places = np.repeat(starts - (np.cumsum(sizes, dtype=sizes.dtype) - sizes), sizes)
    places += np.arange(len(places), dtype=places.dtype)
    return values.take(places)
