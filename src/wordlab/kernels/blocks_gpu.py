"""Rows of a (words, DIM) table in Triton, a block of columns at a time, so that any DIM fits the registers."""

import triton
import triton.language as tl

BLOCK = tl.constexpr(64)


@triton.jit
def locate(rows: tl.tensor, used: tl.tensor, start: int, DIM: tl.constexpr) -> tl.tuple:
    """(rows, BLOCK) offsets of the columns from `start` on, and which of them exist and are used."""
    columns = start + tl.arange(0, BLOCK)[None, :]
    return rows.to(tl.int64)[:, None] * DIM + columns, used[:, None] & (columns < DIM)


@triton.jit
def load_block(table: tl.tensor, rows: tl.tensor, used: tl.tensor, start: int, DIM: tl.constexpr) -> tl.tensor:
    offsets, mask = locate(rows, used, start, DIM)
    # Straight from L2, because a multiprocessor's own cache does not see what the others have added.
    return tl.load(table + offsets, mask, 0.0, cache_modifier=".cg")
