"""Batches of sequences that are alike in length, so that little work is spent on padding."""

import sys
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def batches_by_length(
    lengths: NDArray[np.int64], tokens: int, rng: np.random.Generator | None = None, most: int = sys.maxsize
) -> list[NDArray[np.int64]]:
    """The numbers of the sequences in each batch. Empty sequences are left out.

    Args:
        lengths: The length of each sequence.
        tokens: The most that a batch holds, padding included, unless one sequence alone is longer.
        rng: Shuffles sequences of equal length, and the batches. Their number stays the same.
        most: The most sequences in a batch.
    """
    order = rng.permutation(len(lengths)) if rng else np.arange(len(lengths))
    order = order[np.argsort(-lengths[order], kind="stable")][: np.count_nonzero(lengths)]
    batches = []
    while len(order):
        size = max(1, min(tokens // lengths[order[0]], most))
        batches.append(order[:size])
        order = order[size:]
    return [batches[index] for index in rng.permutation(len(batches))] if rng else batches


def padded_places(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """(batch, time): where the tokens of some sequences lie in one long array. Padding repeats the last."""
    return starts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)


def unflatten(values: NDArray[Any], lengths: NDArray[np.int64]) -> list[list[Any]]:
    """Cuts the values of sequences that are laid end to end into a list for each."""
    whole = values.tolist()
    return [whole[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]
