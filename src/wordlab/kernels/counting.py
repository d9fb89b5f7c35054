"""Counts which words occur near which, one row of the matrix at a time.

A row is summed in a dense array that stays in the processor's cache, so there is no hashing and no sorting.
"""

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.sampling import below, random_bits
from wordlab.kernels.simd import inlined, kernel, prefetch

CELL = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])
LOOKAHEAD = 8


@kernel
def list_places(
    tokens: NDArray[np.int32], first: int, last: int, places: NDArray[np.int32], starts: NDArray[np.int64]
) -> None:
    """Sorts the positions from `first` to `last` by their word. `starts` goes in as two more zeros than words."""
    for word in tokens[first:last]:
        starts[word + 2] += word >= 0
    for word in range(1, len(starts)):
        starts[word] += starts[word - 1]
    for at in range(first, last):
        if tokens[at] >= 0:
            places[starts[tokens[at] + 1]] = at
            starts[tokens[at] + 1] += 1


@kernel
def count_rows(
    tokens: NDArray[np.int32],
    places: NDArray[np.int32],
    starts: NDArray[np.int64],
    words: NDArray[np.int64],
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    sums: NDArray[np.float64],
    seen: NDArray[np.int32],
    cells: NDArray[np.void],
) -> int:
    """Writes the non-zero cells of some words' rows to `cells`, and returns how many there are.

    Args:
        tokens: Word ids and line ends. It begins and ends with a line end.
        places: The positions of word w are `places[starts[w] : starts[w + 1]]`.
        left: The weight of each distance, from 1 on, to the left. Likewise `right`.
        sums: A zero for each word, and `seen` one place more: working memory.
    """
    filled = 0
    for word in words:
        found = 0
        for at in range(starts[word], starts[word + 1]):
            ahead = places[min(at + LOOKAHEAD, len(places) - 1)]
            prefetch(tokens, ahead - len(left))
            prefetch(tokens, ahead)
            prefetch(tokens, ahead + len(right))
            found = _add_side(tokens, places[at], -1, left, sums, seen, found)
            found = _add_side(tokens, places[at], 1, right, sums, seen, found)
        for context in seen[:found]:
            cell = cells[filled]
            cell["word"], cell["context"], cell["count"] = word, context, sums[context]
            sums[context] = 0
            filled += 1
    return filled


@inlined
def _add_side(
    tokens: NDArray[np.int32],
    at: int,
    direction: int,
    weights: NDArray[np.float64],
    sums: NDArray[np.float64],
    seen: NDArray[np.int32],
    found: int,
) -> int:
    for distance in range(len(weights)):
        context = tokens[np.uintp(at + direction * (distance + 1))]
        if context < 0:
            break
        seen[np.uintp(found)] = context
        found += sums[np.uintp(context)] == 0
        sums[np.uintp(context)] += weights[distance]
    return found


@kernel
def shuffle(cells: NDArray[np.void], seed: int) -> None:
    for at in range(1, len(cells)):
        one, other = cells[at], cells[below(random_bits(seed, at), at + 1)]
        one["word"], other["word"] = other["word"], one["word"]
        one["context"], other["context"] = other["context"], one["context"]
        one["count"], other["count"] = other["count"], one["count"]
