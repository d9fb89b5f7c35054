"""Cutting one stream of tokens into batches whose state carries from each to the next."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.token_stream import TokenStream
from wordlab.tasks.language_modeling.symbols import Symbols
from wordlab.text.vocabulary import LINE_END

SCORED_CHUNK = 1024


class Chunk(NamedTuple):
    tokens: Tensor  # (batch, time)
    targets: Tensor  # (batch, time): the token after each
    first: bool  # whether there is no earlier chunk to carry the state from


def training_batches(stream: TokenStream, symbols: Symbols, rows: int, length: int) -> Batches:
    """The text as `rows` streams that are read side by side, `length` tokens at a time.

    Each epoch starts up to `length` tokens further on, so that the cuts fall between other words. Streams
    overlap by less than a chunk and the last wraps round to the start, so every token is trained on and
    every step has the same shape.
    """
    length = min(length, len(stream))
    rows = min(rows, len(stream) // length)
    starts = [row * len(stream) // rows for row in range(rows)]
    steps = -(-len(stream) // (rows * length))

    def plan(rng: np.random.Generator) -> range:
        shift = int(rng.integers(length))
        return range(shift, shift + steps * length, length)

    def collate(offset: int) -> Chunk:
        ids = np.stack([_around(stream, start + offset - 1, length + 1) for start in starts])
        return _chunk(symbols.convert(ids), first=offset < length)

    return Batches(plan, collate)


def scoring_batches(stream: TokenStream, symbols: Symbols, length: int = SCORED_CHUNK) -> Batches:
    """The text as one stream, in which every token is a target once. A line end goes before the first."""

    def collate(start: int) -> Chunk:
        ids = stream[start - 1 : start + length] if start else np.append(np.int32(LINE_END), stream[:length])
        return _chunk(symbols.convert(ids[None]), first=start == 0)

    return Batches(lambda rng: range(0, len(stream), length), collate)


def _around(stream: TokenStream, start: int, size: int) -> np.ndarray:
    """`size` tokens of the stream, taken as a circle."""
    start %= len(stream)
    ids = stream[start : start + size]
    return ids if len(ids) == size else np.concatenate([ids, stream[: size - len(ids)]])


def _chunk(symbols: Tensor, first: bool) -> Chunk:
    return Chunk(symbols[:, :-1], symbols[:, 1:], first)
