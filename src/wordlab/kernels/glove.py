"""GloVe's AdaGrad step. Threads run it on the same tables with no locks, as they do word2vec's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.simd import inlined, kernel, load, prefetch, rsqrt, store, total

LOOKAHEAD = 12
DELAY = 3
"""A cell's error is found so many cells before its step, so that the processor need not wait for the sum."""


class Table(NamedTuple):
    """The vectors of the words or of the contexts.

    A row also holds its bias and a constant 1, each opposite the other table's other, so that one dot product
    adds both biases.
    """

    weights: NDArray[np.void]  # (words,) rows
    squares: NDArray[np.void]  # (words,) rows: AdaGrad's sums of squared gradients, above zero
    trained: NDArray[np.void]  # one row: 1 in each place that holds a weight


@kernel
def train(
    words: Table,
    contexts: Table,
    cells: NDArray[np.void],
    targets: NDArray[np.float32],
    weights: NDArray[np.float32],
    rate: np.float32,
) -> float:
    """Takes one step on weight * (word . context - target)^2 / 2 for each cell. Returns the summed loss.

    `weights` is used up: it ends as each cell's weighted error.
    """
    loss, last = 0.0, len(cells) - 1
    for at in range(len(cells) + DELAY if len(cells) else 0):
        ahead = cells[min(at + LOOKAHEAD, last)]
        prefetch(words.weights, ahead["word"])
        prefetch(words.squares, ahead["word"])
        prefetch(contexts.weights, ahead["context"])
        prefetch(contexts.squares, ahead["context"])
        if at >= DELAY:
            row, column, slope = cells[at - DELAY]["word"], cells[at - DELAY]["context"], weights[at - DELAY]
            word, context = load(words.weights, row), load(contexts.weights, column)
            _descend(words, row, word, slope * context, rate)
            _descend(contexts, column, context, slope * word, rate)
        if at <= last:
            product = load(words.weights, cells[at]["word"]) * load(contexts.weights, cells[at]["context"])
            error = total(product) - targets[at]
            weights[at] *= error
            loss += weights[at] * error
    return loss / 2


@inlined
def _descend(table: Table, row: int, vector: NDArray[np.float32], gradient: NDArray[np.float32], rate: float) -> None:
    squares = load(table.squares, row) + gradient * gradient
    store(table.squares, row, squares)
    store(table.weights, row, vector - rate * load(table.trained, 0) * gradient * rsqrt(squares))
