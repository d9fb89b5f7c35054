"""A split's word ids, read from disk as they are needed."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from wordlab.data.stored_ids import StoredIds
from wordlab.text.vocabulary import LINE_END, UNKNOWN, Vocabulary

_BLOCK = 1 << 18

Pieces = Sequence[StoredIds | NDArray[np.int32]]


class TokenStream:
    """Slices like an int32 array of vocabulary ids, with LINE_END after each line and UNKNOWN for rare words.

    Args:
        pieces: Stretches of cached text, read one after another.
        words: The word that each number in the pieces stands for.
        vocab: The vocabulary whose ids are wanted.
    """

    def __init__(self, pieces: Pieces, words: Sequence[str], vocab: Vocabulary) -> None:
        self.vocab = vocab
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
            if offset < stop and start < offset + len(piece)
        ]
        return self._ids.take(parts[0] if len(parts) == 1 else np.concatenate([self._ids[:0], *parts]))

    def blocks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.int32]]:
        stop = len(self) if stop is None else min(stop, len(self))
        return (self[at : min(at + size, stop)] for at in range(start, stop, size))

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often each word of the vocabulary occurs in this text."""
        return count_ids([self], len(self.vocab))

    @cached_property
    def digest(self) -> str:
        """A hash of the ids, under which what is made from them can be cached."""
        digest = hashlib.sha256()
        for block in self.blocks(_BLOCK):
            digest.update(block.data)
        return digest.hexdigest()


def count_ids(pieces: Pieces | list[TokenStream], size: int) -> NDArray[np.int64]:
    """How often each id from 0 to `size` - 1 occurs."""
    counts = np.zeros(size - UNKNOWN, np.int64)
    step = max(_BLOCK, 4 * size)
    for piece in pieces:
        for start in range(0, len(piece), step):
            counts += np.bincount(piece[start : start + step] - UNKNOWN, minlength=len(counts))
    return counts[-UNKNOWN:]
