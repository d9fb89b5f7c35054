"""Gives each occurrence of a word the sense whose centre is nearest to its context."""

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.simd import kernel, load, prefetch, store, total, zeros

LOOKAHEAD = 3


@kernel
def choose(
    tokens: NDArray[np.int32],
    clues: NDArray[np.void],
    centres: NDArray[np.void],
    alive: NDArray[np.bool_],
    reach: int,
    chosen: NDArray[np.int32],
    sums: NDArray[np.void],
) -> None:
    """Fills `chosen` with each token's row of `centres`, or -1 if it has no senses or no context.

    Args:
        clues: (words,) rows. A context is the sum of those within `reach`, on the same line.
        centres: (split words * senses,) unit rows.
        alive: (split words, senses) which centres are in use.
        sums: As `centres`, or empty. Each context is scaled to length 1 and added to the row it chose.
    """
    split, senses = alive.shape
    for at in range(len(tokens)):
        word, chosen[at] = tokens[at], -1
        prefetch(clues, tokens[min(at + reach + LOOKAHEAD, len(tokens) - 1)])
        ahead = tokens[min(at + LOOKAHEAD, len(tokens) - 1)]
        if 0 <= ahead < split:
            for row in range(ahead * senses, (ahead + 1) * senses):
                prefetch(centres, row)
        if not 0 <= word < split:
            continue
        context = zeros(clues)
        for direction in (-1, 1):
            for near in range(at + direction, at + direction * (reach + 1), direction):
                if not 0 <= near < len(tokens) or tokens[near] < 0:
                    break
                context = context + load(clues, tokens[near])
        length, best = np.sqrt(total(context * context)), np.float32(-np.inf)
        for sense in range(senses if length > 0 else 0):
            score = total(context * load(centres, word * senses + sense))
            if alive[word, sense] and score > best:
                best, chosen[at] = score, word * senses + sense
        if len(sums) and chosen[at] >= 0:
            store(sums, chosen[at], load(sums, chosen[at]) + context * (np.float32(1) / length))
