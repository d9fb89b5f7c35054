"""Random draws inside kernels, and the tables they draw from."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wordlab.kernels.simd import inlined, kernel
from wordlab.text.vocabulary import LINE_END

_BITS = 32


@inlined
def random_bits(seed: int, counter: int) -> np.uint64:
    """The `counter`-th number of the SplitMix64 stream that `seed` starts. It needs no state."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, limit: int) -> np.int64:
    """A number from 0 to limit - 1, from the upper half of the bits."""
    return np.int64(((bits >> np.uint64(_BITS)) * np.uint64(limit)) >> np.uint64(_BITS))


def as_thresholds(probabilities: NDArray[Any]) -> NDArray[np.uint32]:
    """Probabilities scaled so that they compare with 32 random bits."""
    return (np.minimum(probabilities, 1.0) * (2**_BITS - 1)).astype(np.uint32)


def alias_table(weights: NDArray[Any]) -> NDArray[np.uint32]:
    """Walker's table for `draw`: for each slot, a threshold, the outcome below it and the one above. (n, 3)"""
    shares = weights * (len(weights) / weights.sum())
    aliases = _pair_slots(shares)
    return np.stack([as_thresholds(shares), np.arange(len(weights), dtype=np.uint32), aliases], axis=1)


@njit(cache=True)
def _pair_slots(shares: NDArray[np.float64]) -> NDArray[np.uint32]:
    aliases = np.arange(len(shares)).astype(np.uint32)
    light, heavy = list(np.flatnonzero(shares < 1)), list(np.flatnonzero(shares >= 1))
    while light and heavy:
        slot, donor = light.pop(), heavy[-1]
        aliases[slot] = donor
        shares[donor] -= 1 - shares[slot]
        if shares[donor] < 1:
            light.append(heavy.pop())
    return aliases


@kernel
def draw(table: NDArray[np.uint32], seed: int, drawn: NDArray[np.int32]) -> None:
    """Fills `drawn` with independent draws from an alias table."""
    for at in range(len(drawn)):
        bits = random_bits(seed, at)
        slot = np.uint32(below(bits, len(table)))
        moves = np.uint32(np.uint32(bits) >= table[slot, 0])
        drawn[at] = table[slot, moves + np.uint32(1)]  # an index, because a branch here could not be predicted


@kernel
def subsample(tokens: NDArray[np.int32], keep: NDArray[np.uint32], seed: int, kept: NDArray[np.int32]) -> int:
    """Copies line ends, and each known word with its chance in `keep`, to `kept`. Returns how many."""
    count = 0
    for at in range(len(tokens)):
        token = tokens[at]
        kept[count] = token
        lucky = np.uint32(random_bits(seed, at)) <= keep[np.uint32(max(token, 0))]
        count += ((token >= 0) & lucky) | (token == LINE_END)
    return count
