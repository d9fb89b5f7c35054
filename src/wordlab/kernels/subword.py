"""Word2vec's step for input vectors that are the mean of a word's row and its n-grams' rows.

A word's vector is put together once, as it enters the reach of the windows. It trains there, in a small ring of
rows, and what it has learnt is added to all its parts once, as it leaves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.simd import kernel, load, prefetch, store, zeros
from wordlab.kernels.word2vec import Scratch, Tree, Windows, train_window


class Spellings(NamedTuple):
    """The parts of word w are `rows[starts[w] : starts[w + 1]]`."""

    starts: NDArray[np.int64]
    rows: NDArray[np.int32]


@kernel
def train(
    parts: NDArray[np.void],
    spellings: Spellings,
    ring: NDArray[np.void],
    entered: NDArray[np.void],
    target: NDArray[np.void],
    windows: Windows,
    tree: Tree,
    pooling: int,
    rate: np.float32,
    scratch: Scratch,
) -> tuple[float, int, int]:
    """Like `word2vec.train`. `ring` and `entered` have 2 * reach + 1 rows, and `windows.inputs` goes round them."""
    tokens, slots, size = windows.tokens, windows.inputs, len(ring)
    starts, rows = spellings
    loss, predictions, decisions = 0.0, 0, 0
    for newest in range(len(tokens) + size):
        oldest, centre = newest - size, newest - size // 2
        if oldest >= 0 and tokens[oldest] >= 0:
            change = load(ring, slots[oldest]) - load(entered, slots[oldest])
            for row in rows[starts[tokens[oldest]] : starts[tokens[oldest] + 1]]:
                store(parts, row, load(parts, row) + change)
        if newest < len(tokens) and tokens[newest] >= 0:
            own, total = rows[starts[tokens[newest]] : starts[tokens[newest] + 1]], zeros(parts)
            for row in own:
                total = total + load(parts, row)
            store(ring, slots[newest], total * (np.float32(1) / np.float32(len(own))))
            store(entered, slots[newest], load(ring, slots[newest]))
        if newest + 2 < len(tokens) and tokens[newest + 1] >= 0:
            prefetch(rows, starts[max(tokens[newest + 2], 0)])
            for row in rows[starts[tokens[newest + 1]] : starts[tokens[newest + 1] + 1]]:
                prefetch(parts, row)
        if 0 <= centre < len(tokens):
            sampled = train_window(ring, target, windows, tree, centre, pooling, rate, scratch)
            loss, predictions, decisions = loss + sampled[0], predictions + sampled[1], decisions + sampled[2]
    return loss, predictions, decisions
