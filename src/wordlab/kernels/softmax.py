"""The exponentials of a large softmax, in place and in two passes over memory."""

from typing import Any

import numba
import numpy as np
from numpy import float32, int32, uint32
from numpy.typing import NDArray

# Every flag but the two that let the compiler assume finite numbers: a diverged model must show NaN.
FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
FLUSH_EVERY = 64  # Words summed in float32 before the sum moves to float64, where small terms still count.


def exponentiate(logits: NDArray[Any], bias: NDArray[float32], threads: int) -> tuple[NDArray[Any], ...]:
    """Replaces each logit z by exp(z + bias - peak), where peak is its column's largest z + bias.

    Args:
        logits: (words, tokens), float32, or bfloat16 viewed as uint16.
        bias: (words,).
        threads: How many threads share the words.

    Returns:
        Each column's peak and the sum of its exponentials, both (tokens,).
    """
    threads = min(threads, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    before = numba.get_num_threads()
    peaks = np.full((threads + 1, logits.shape[1]), -np.inf, float32)
    totals, recent = np.zeros((threads, logits.shape[1])), np.zeros((threads, logits.shape[1]), float32)
    numba.set_num_threads(threads)
    try:
        _exponentiate(logits, bias, peaks, totals, recent)
    finally:
        numba.set_num_threads(before)
    return peaks[-1], totals.sum(0).astype(float32)


@numba.njit
def _load(row: NDArray[Any], at: int) -> float32:
    if isinstance(row[at], np.uint16):  # A bfloat16 is the upper half of a float32.
        return uint32(uint32(row[at]) << 16).view(float32)
    return row[at]


@numba.njit
def _store(row: NDArray[Any], at: int, value: float32) -> None:
    if isinstance(row[at], np.uint16):
        row[at] = uint32(float32(value).view(uint32) + uint32(0x8000)) >> 16
    else:
        row[at] = value


@numba.njit(inline="always")
def _exp(x: float32) -> float32:
    """exp(x) for x <= 0, to float32's precision, in a form that vectorises: 2**n times a Taylor series."""
    x = float32(-60) if x < float32(-60) else x  # Smaller results would become slow denormals later.
    n = np.rint(x * float32(1 / np.log(2)))
    r = x - n * float32(np.log(2))
    series = float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720))
    series = float32(1) + r * (float32(1) + r * (float32(1 / 2) + r * (float32(1 / 6) + r * series)))
    return series * int32((int32(n) + 127) << 23).view(float32)


@numba.njit(fastmath=FAST_MATH)
def _raise_peak(row: NDArray[Any], offset: float32, peak: NDArray[float32]) -> None:
    for token in range(len(row)):
        logit = _load(row, token) + offset
        peak[token] = logit if logit > peak[token] else peak[token]


@numba.njit(fastmath=FAST_MATH)
def _add_row(row: NDArray[Any], offset: float32, peak: NDArray[float32], recent: NDArray[float32]) -> None:
    for token in range(len(row)):
        value = _exp(_load(row, token) + offset - peak[token])
        recent[token] += value
        _store(row, token, value)


@numba.njit(parallel=True, cache=True)
def _exponentiate(
    logits: NDArray[Any], bias: NDArray[float32], peaks: NDArray[float32], totals: NDArray[Any], recent: NDArray[Any]
) -> None:
    """Each thread has a row of the last three. It holds only loops: array expressions would take seconds to compile."""
    (parts, tokens), words = totals.shape, len(logits)
    size = -(-words // parts)
    for part in numba.prange(parts):
        for word in range(part * size, min((part + 1) * size, words)):
            _raise_peak(logits[word], bias[word], peaks[part])
    for part in range(parts):
        _raise_peak(peaks[part], float32(0), peaks[parts])
    for part in numba.prange(parts):
        last = min((part + 1) * size, words) - 1
        for word in range(part * size, last + 1):
            _add_row(logits[word], bias[word], peaks[parts], recent[part])
            if word % FLUSH_EVERY == 0 or word == last:
                for token in range(tokens):
                    totals[part, token] += recent[part, token]
                    recent[part, token] = 0
