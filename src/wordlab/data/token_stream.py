"""A split's word ids, read from disk as they are needed."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from wordlab.text.vocabulary import LINE_END, Vocabulary


class TokenStream:
    """Slices like an int32 array of vocabulary ids, with LINE_END after each line and UNKNOWN for rare words.

    Args:
        pieces: Stretches of cached text, read one after another.
        words: The word that each number in the pieces stands for.
        vocab: The vocabulary whose ids are wanted.
    """

    def __init__(self, pieces: Sequence[NDArray[np.int32]], words: Sequence[str], vocab: Vocabulary) -> None:
        self._pieces = pieces
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self._ids = np.append(vocab.ids(words), np.int32(LINE_END))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, span: slice) -> NDArray[np.int32]:
        start, stop, _ = span.indices(len(self))
        parts = [
            piece[max(start - offset, 0) : max(stop - offset, 0)]
            for piece, offset in zip(self._pieces, self._starts, strict=False)
        ]
        return self._ids.take(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def blocks(self, size: int) -> Iterator[NDArray[np.int32]]:
        return (self[start : start + size] for start in range(0, len(self), size))
