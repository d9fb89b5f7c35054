"""GloVe's AdaGrad step. Threads run it on the same tables with no locks, as they do word2vec's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.simd import inlined, kernel, load, prefetch, rsqrt, store, total

LOOKAHEAD = 8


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
    """Takes one step on weight * (word . context - target)^2 / 2 for each cell. Returns the summed loss."""
    loss = 0.0
    for at in range(len(cells)):
        ahead = cells[min(at + LOOKAHEAD, len(cells) - 1)]
        prefetch(contexts.weights, ahead["context"])
        prefetch(contexts.squares, ahead["context"])
        row, column = cells[at]["word"], cells[at]["context"]
        word, context = load(words.weights, row), load(contexts.weights, column)
        error = total(word * context) - targets[at]
        slope = weights[at] * error
        loss += slope * error
        _descend(words, row, word, slope * context, rate)
        _descend(contexts, column, context, slope * word, rate)
    return loss / 2


@inlined
def _descend(table: Table, row: int, vector: NDArray[np.float32], gradient: NDArray[np.float32], rate: float) -> None:
    squares = load(table.squares, row) + gradient * gradient
    store(table.squares, row, squares)
    store(table.weights, row, vector - rate * load(table.trained, 0) * gradient * rsqrt(squares))
