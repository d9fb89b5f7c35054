"""Word2vec's SGD step: input rows, or their sum or mean, against output rows labelled 1 or 0.

Threads run `train` on the same tables with no locks (Hogwild). The torch losses that it
accelerates are in `wordlab.nn.objectives`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.kernels.simd import (
    LANES,
    as_rows,
    fold,
    inlined,
    kernel,
    load,
    padded,
    prefetch,
    store,
    totals,
    zeros,
)

EACH, SUM, MEAN = range(3)
"""How a window's input rows meet the output rows: one at a time (skip-gram), or pooled (CBOW)."""

LOSS_INTERVAL = 64
"""The loss is only reported, so it is computed for one window in this many."""
LOOKAHEAD, INPUT_LOOKAHEAD = 2, 7
"""How many windows ahead output and input rows are fetched."""


class Windows(NamedTuple):
    """A stretch of text, with all its random choices made. Each word is the target of one window."""

    tokens: NDArray[np.int32]  # (time,) word ids and line ends
    left: NDArray[np.int32]  # (time,) how far each window reaches to the left
    right: NDArray[np.int32]
    negatives: NDArray[np.int32]  # (time, negatives); no columns when there is a tree
    inputs: NDArray[np.int32]  # (time,) each word's input row: its id, unless it has senses or parts


class Tree(NamedTuple):
    """Each word's path through a binary tree; no columns for negative sampling."""

    nodes: NDArray[np.int32]  # (words, depth), padded with -1
    turns: NDArray[np.int8]  # (words, depth), 1 or 0


class Scratch(NamedTuple):
    """One thread's working memory for a window."""

    inputs: NDArray[np.int32]
    outputs: NDArray[np.int32]
    labels: NDArray[np.float32]
    hidden: NDArray[np.void]
    folded: NDArray[np.float32]
    errors: NDArray[np.float32]


def make_scratch(width: int, inputs: int, outputs: int) -> Scratch:
    """Room for windows of up to so many input and output rows."""
    pairs = inputs * outputs + LANES
    return Scratch(
        np.zeros(inputs, np.int32),
        np.zeros(outputs, np.int32),
        np.zeros(outputs, np.float32),
        as_rows(padded(inputs, width)),
        padded(pairs, LANES).ravel(),
        padded(1, pairs).ravel(),
    )


@kernel
def train(
    source: NDArray[np.void],
    target: NDArray[np.void],
    windows: Windows,
    tree: Tree,
    pooling: int,
    rate: np.float32,
    scratch: Scratch,
) -> tuple[float, int, int]:
    """Takes one SGD step for each window, on the input vectors `source` and the output vectors `target`.

    Returns the summed loss of a sample of the windows, and the predictions and binary decisions in it.
    """
    loss, predictions, decisions = 0.0, 0, 0
    for at in range(len(windows.tokens)):
        sampled = train_window(source, target, windows, tree, at, pooling, rate, scratch)
        loss, predictions, decisions = loss + sampled[0], predictions + sampled[1], decisions + sampled[2]
    return loss, predictions, decisions


@inlined
def train_window(
    source: NDArray[np.void],
    target: NDArray[np.void],
    windows: Windows,
    tree: Tree,
    at: int,
    pooling: int,
    rate: np.float32,
    scratch: Scratch,
) -> tuple[float, int, int]:
    inputs, last = _list_inputs(windows, at, scratch) if windows.tokens[at] >= 0 else 0, len(windows.tokens) - 1
    if inputs == 0:
        return 0.0, 0, 0
    outputs = _list_outputs(windows, tree, at, scratch)
    hidden = _gather(source, inputs, pooling, scratch)
    _score(target, hidden, outputs, scratch)
    sampled = (_loss(hidden * outputs, scratch), hidden, hidden * outputs) if at % LOSS_INTERVAL == 0 else (0.0, 0, 0)
    _find_errors(hidden * outputs, rate, scratch)
    _update_inputs(source, target, inputs, hidden, outputs, scratch)
    prefetch(source, windows.inputs[min(at + INPUT_LOOKAHEAD, last)])
    for o in range(outputs):
        # Fetching a later window's rows one by one, between the sums, hides the wait for them.
        prefetch(target, _output_row(windows, tree, min(at + LOOKAHEAD, last), o))
        _update_output(target, hidden, o, scratch)
    return sampled


@inlined
def _list_inputs(windows: Windows, at: int, scratch: Scratch) -> int:
    tokens, count = windows.tokens, 0
    for near in range(at - 1, max(at - windows.left[at], 0) - 1, -1):
        if tokens[np.uintp(near)] < 0:
            break
        scratch.inputs[np.uintp(count)] = windows.inputs[np.uintp(near)]
        count += 1
    for near in range(at + 1, min(at + windows.right[at] + 1, len(tokens))):
        if tokens[np.uintp(near)] < 0:
            break
        scratch.inputs[np.uintp(count)] = windows.inputs[np.uintp(near)]
        count += 1
    return count


@inlined
def _output_row(windows: Windows, tree: Tree, at: int, place: int) -> int:
    """One of a window's output rows: its word and then its negatives, or its word's nodes. -1 past the last."""
    word = max(windows.tokens[np.uintp(at)], 0)
    if tree.nodes.shape[1]:
        return tree.nodes[np.uintp(word), place]
    return windows.negatives[np.uintp(at), np.uintp(place - 1)] if place else word


@inlined
def _list_outputs(windows: Windows, tree: Tree, at: int, scratch: Scratch) -> int:
    word, count = np.uintp(windows.tokens[at]), 0
    for place in range(len(scratch.outputs)):
        row = _output_row(windows, tree, at, place)
        if row < 0:
            break
        scratch.outputs[np.uintp(count)] = row
        if tree.nodes.shape[1]:
            scratch.labels[place] = tree.turns[word, place]
            count += 1
        else:
            scratch.labels[np.uintp(count)] = place == 0
            count += (place == 0) | (row != word)
    return count


@inlined
def _gather(source: NDArray[np.void], inputs: int, pooling: int, scratch: Scratch) -> int:
    """Fills `scratch.hidden` with the vectors that make predictions, and returns how many there are."""
    if pooling == EACH:
        for i in range(inputs):
            store(scratch.hidden, i, load(source, scratch.inputs[i]))
        return inputs
    total = zeros(source)
    for i in range(inputs):
        total = total + load(source, scratch.inputs[i])
    store(scratch.hidden, 0, total * (np.float32(1) / np.float32(inputs if pooling == MEAN else 1)))
    return 1


@inlined
def _score(target: NDArray[np.void], hidden: int, outputs: int, scratch: Scratch) -> None:
    """Starts the dot product of each pair of a hidden and an output row, and notes the pair's label."""
    for o in range(outputs):
        row, label = load(target, scratch.outputs[o]), scratch.labels[o]
        for h in range(hidden):
            pair = o * hidden + h
            store(scratch.folded, pair * LANES, fold(row * load(scratch.hidden, h)))
            scratch.errors[np.uintp(pair)] = label


@inlined
def _loss(pairs: int, scratch: Scratch) -> float:
    loss = 0.0
    for pair in range(pairs):
        score = np.float32(0)
        for lane in range(LANES):
            score += scratch.folded[pair * LANES + lane]
        against = -score if scratch.errors[pair] else score
        loss += max(float(against), 0.0) + math.log1p(math.exp(-abs(against)))
    return loss


@inlined
def _find_errors(pairs: int, rate: np.float32, scratch: Scratch) -> None:
    """Turns each pair's label into rate * (label - sigmoid(score))."""
    for pair in range(0, pairs, LANES):
        # sigmoid(s) = (1 + tanh(s / 2)) / 2, with tanh by Lambert's continued fraction: off by under 5e-5.
        x = max(-4.97, min(4.97, totals(scratch.folded, pair * LANES) * 0.5))
        square = x * x
        above = x * (135135 + square * (17325 + square * (378 + square)))
        tanh = above / (135135 + square * (62370 + square * (3150 + square * 28)))
        store(scratch.errors, pair, rate * (load(scratch.errors, pair) - 0.5 - 0.5 * tanh))


@inlined
def _update_inputs(
    source: NDArray[np.void],
    target: NDArray[np.void],
    inputs: int,
    hidden: int,
    outputs: int,
    scratch: Scratch,
) -> None:
    """Comes before the outputs change, so that the whole gradient is taken at the same weights."""
    for h in range(hidden):
        change = zeros(source)
        for o in range(outputs):
            change = change + scratch.errors[np.uintp(o * hidden + h)] * load(target, scratch.outputs[o])
        for i in range(h, h + 1 + inputs - hidden):  # its own row, or all the rows that were pooled
            row = scratch.inputs[np.uintp(i)]
            store(source, row, load(source, row) + change)


@inlined
def _update_output(target: NDArray[np.void], hidden: int, o: int, scratch: Scratch) -> None:
    vector = load(target, scratch.outputs[o])
    for h in range(hidden):
        vector = vector + scratch.errors[np.uintp(o * hidden + h)] * load(scratch.hidden, h)
    store(target, scratch.outputs[o], vector)
