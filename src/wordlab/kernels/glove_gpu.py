"""GloVe's AdaGrad step, in Triton. Each program of the grid works through its own stretch of the cells."""

import triton
import triton.language as tl

from wordlab.kernels.blocks_gpu import BLOCK, load_block, locate

CELLS = tl.constexpr(16)
"""The cells that a program takes at once."""


@triton.jit(do_not_specialize=["length"])
def train(
    tables: tl.tuple,
    squares: tl.tuple,
    words: tl.tensor,
    contexts: tl.tensor,
    targets: tl.tensor,
    weights: tl.tensor,
    length: int,
    total: tl.tensor,
    rate: float,
    eps: float,
    DIM: tl.constexpr,
    BIASED: tl.constexpr,
) -> None:
    """Takes one step on weight * (word . context + biases - target)^2 / 2 for each cell.

    Args:
        tables: The (words, DIM) vectors of the words and of the contexts, and then any (words, 1) biases.
        squares: AdaGrad's sums of squared gradients for each of those.
        words: (length,) ids, as are `contexts`.
        targets: (length,), as are `weights`.
        total: () gains the summed loss.
    """
    share = tl.cdiv(length, tl.num_programs(0))
    first = tl.program_id(0) * share
    stop = tl.minimum(first + share, length)
    losses = tl.zeros([CELLS], tl.float32)
    while first < stop:
        at = first + tl.arange(0, CELLS)
        used = at < stop
        word, context = tl.load(words + at, used, 0), tl.load(contexts + at, used, 0)
        error = -tl.load(targets + at, used, 0.0)
        for start in range(0, DIM, BLOCK):
            vectors = load_block(tables[0], word, used, start, DIM)
            error += tl.sum(vectors * load_block(tables[1], context, used, start, DIM), 1)
        if BIASED:
            error += tl.load(tables[2] + word, cache_modifier=".cg")
            error += tl.load(tables[3] + context, cache_modifier=".cg")
        slope = tl.load(weights + at, used, 0.0) * error
        losses += slope * error / 2

        for start in range(0, DIM, BLOCK):
            by_word = slope[:, None] * load_block(tables[1], context, used, start, DIM)
            by_context = slope[:, None] * load_block(tables[0], word, used, start, DIM)
            offsets, mask = locate(word, used, start, DIM)
            _descend(tables[0] + offsets, squares[0] + offsets, mask, by_word, rate, eps)
            offsets, mask = locate(context, used, start, DIM)
            _descend(tables[1] + offsets, squares[1] + offsets, mask, by_context, rate, eps)
        if BIASED:
            _descend(tables[2] + word, squares[2] + word, used, slope, rate, eps)
            _descend(tables[3] + context, squares[3] + context, used, slope, rate, eps)
        first += CELLS
    tl.atomic_add(total, tl.sum(losses), sem="relaxed")


@triton.jit
def _descend(
    weights: tl.tensor, squares: tl.tensor, mask: tl.tensor, gradient: tl.tensor, rate: float, eps: float
) -> None:
    square = gradient * gradient
    earlier = tl.where(mask, tl.atomic_add(squares, square, mask, sem="relaxed"), 1.0)
    tl.atomic_add(weights, -rate * gradient / (tl.sqrt(earlier + square) + eps), mask, sem="relaxed")
