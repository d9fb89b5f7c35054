"""Word2vec's SGD step with negative sampling, in Triton.

A tile is TILE neighbouring windows. They share their negatives, so all their scores are two small matrix products.
Each program of the grid works through its own stretch of tiles, and adds its changes to the tables atomically.
"""

import triton
import triton.language as tl

from wordlab.kernels import word2vec
from wordlab.kernels.blocks_gpu import BLOCK, load_block, locate

TILE = tl.constexpr(16)
LOSS_INTERVAL = tl.constexpr(16)
"""The loss is only reported, so it is computed for one tile in this many."""
EACH, MEAN = tl.constexpr(word2vec.EACH), tl.constexpr(word2vec.MEAN)


@triton.jit
def train(
    source: tl.tensor,
    target: tl.tensor,
    source_limits: tl.tensor,
    target_limits: tl.tensor,
    tokens: tl.tensor,
    lines: tl.tensor,
    radii: tl.tensor,
    negatives: tl.tensor,
    length: tl.tensor,
    totals: tl.tensor,
    rate: float,
    DIM: tl.constexpr,
    LEFT: tl.constexpr,
    RIGHT: tl.constexpr,
    PLACES: tl.constexpr,
    SHARED: tl.constexpr,
    DRAWS: tl.constexpr,
    POOLING: tl.constexpr,
) -> None:
    """Takes one step for each tile.

    Args:
        source: (words, DIM) input vectors.
        target: (words, DIM) output vectors.
        source_limits: (words,) the most that a row's learning rate, times the number of programs, may be.
        target_limits: (words,)
        tokens: (time,) word ids.
        lines: (time,) the line that each word is in.
        radii: (time,) how far each word's window reaches, before LEFT and RIGHT cut it.
        negatives: (tiles, SHARED) word ids. Each counts as DRAWS / SHARED of a negative of each window.
        length: () how many of the tokens there are. Only the device knows.
        totals: (3,) gains the loss of a sample of the tiles, and the predictions and binary decisions in it.
        PLACES: A power of two that covers a tile and its reach.
    """
    end = tl.load(length).to(tl.int32)
    tiles = tl.cdiv(end, TILE)
    share = tl.cdiv(tiles, tl.num_programs(0))
    tile = tl.program_id(0) * share
    stop = tl.minimum(tile + share, tiles)
    while tile < stop:
        middles = tile * TILE + tl.arange(0, TILE)
        places = tile * TILE - LEFT + tl.arange(0, PLACES)
        within = _windows(lines, radii, places, middles, end, LEFT, RIGHT)  # (PLACES, TILE)
        sizes, used = tl.sum(within, 0), tl.sum(within, 1) > 0
        inputs = tl.load(tokens + places, used, 0)
        centres = tl.load(tokens + middles, sizes > 0, 0)
        noise = tl.load(negatives + tile * SHARED + tl.arange(0, SHARED))

        # A hidden vector is one input row (skip-gram), or one window's rows pooled (CBOW).
        against = tl.where(centres[:, None] != noise[None, :], DRAWS / SHARED, 0.0)
        if POOLING == EACH:
            wanted, unwanted = within, tl.dot(within, against)  # (hidden, TILE) and (hidden, SHARED) weights
        else:
            wanted = tl.where((middles[:, None] == middles[None, :]) & (sizes > 0)[:, None], 1.0, 0.0)
            unwanted = tl.where((sizes > 0)[:, None], against, 0.0)

        centre_scores, noise_scores = tl.zeros_like(wanted), tl.zeros_like(unwanted)
        for start in range(0, DIM, BLOCK):
            hidden = _pool(load_block(source, inputs, used, start, DIM), within, sizes, POOLING)
            centre_scores += tl.dot(hidden, tl.trans(load_block(target, centres, sizes > 0, start, DIM)))
            noise_scores += tl.dot(hidden, tl.trans(load_block(target, noise, noise >= 0, start, DIM)))
        if tile % LOSS_INTERVAL == 0:
            loss = tl.sum(wanted * _softplus(-centre_scores)) + tl.sum(unwanted * _softplus(noise_scores))
            tl.atomic_add(totals, loss, sem="relaxed")
            tl.atomic_add(totals + 1, tl.sum(wanted), sem="relaxed")
            tl.atomic_add(totals + 2, tl.sum(wanted) + tl.sum(unwanted), sem="relaxed")

        pull, push = wanted * tl.sigmoid(-centre_scores), -unwanted * tl.sigmoid(noise_scores)
        for start in range(0, DIM, BLOCK):
            hidden = _pool(load_block(source, inputs, used, start, DIM), within, sizes, POOLING)
            change = tl.dot(pull, load_block(target, centres, sizes > 0, start, DIM))
            change += tl.dot(push, load_block(target, noise, noise >= 0, start, DIM))
            if POOLING != EACH:
                change = tl.dot(within, change)
            _add(source, source_limits, inputs, used, change, rate, start, DIM)
            _add(target, target_limits, centres, sizes > 0, tl.dot(tl.trans(pull), hidden), rate, start, DIM)
            _add(target, target_limits, noise, noise >= 0, tl.dot(tl.trans(push), hidden), rate, start, DIM)
        tile += 1


@triton.jit
def _windows(
    lines: tl.tensor,
    radii: tl.tensor,
    places: tl.tensor,
    middles: tl.tensor,
    end: tl.tensor,
    LEFT: tl.constexpr,
    RIGHT: tl.constexpr,
) -> tl.tensor:
    """(places, middles): 1 where a place is in the window around a middle, and else 0."""
    line = tl.load(lines + places, (places >= 0) & (places < end), -1)
    same_line = line[:, None] == tl.load(lines + middles, middles < end, -2)[None, :]
    offsets, radius = places[:, None] - middles[None, :], tl.load(radii + middles, middles < end, 0)[None, :]
    near = (offsets >= -tl.minimum(radius, LEFT)) & (offsets <= tl.minimum(radius, RIGHT)) & (offsets != 0)
    return tl.where(near & same_line, 1.0, 0.0)


@triton.jit
def _pool(rows: tl.tensor, within: tl.tensor, sizes: tl.tensor, POOLING: tl.constexpr) -> tl.tensor:
    if POOLING != EACH:
        rows = tl.dot(tl.trans(within), rows)
    if POOLING == MEAN:
        rows /= tl.maximum(sizes, 1.0)[:, None]
    return rows


@triton.jit
def _softplus(scores: tl.tensor) -> tl.tensor:
    return tl.maximum(scores, 0.0) + tl.log(1 + tl.exp(-tl.abs(scores)))


@triton.jit
def _add(
    table: tl.tensor,
    limits: tl.tensor,
    rows: tl.tensor,
    used: tl.tensor,
    change: tl.tensor,
    rate: float,
    start: int,
    DIM: tl.constexpr,
) -> None:
    offsets, mask = locate(rows, used, start, DIM)
    rates = tl.minimum(rate, tl.load(limits + rows) / tl.num_programs(0))
    tl.atomic_add(table + offsets, rates[:, None] * change, mask, sem="relaxed")
