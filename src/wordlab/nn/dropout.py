"""Dropout whose masks are cheap to draw on a CPU."""

import torch
from torch import Tensor

LEVELS = 2**16


def _mask(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    """Zeros at the given rate and 1 / (1 - rate) elsewhere, with the type and device of `like`."""
    if like.device.type != "cpu" or rate == 1:
        return torch.dropout(like.new_ones(shape), rate, True)
    # torch spends a whole random number on each element; one of 64 bits serves four.
    size = torch.Size(shape).numel()
    bits = torch.empty((size + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    keep = bits.view(torch.int16)[:size].view(shape) >= dropped - LEVELS // 2
    return keep.view(torch.uint8).to(like.dtype).mul_(LEVELS / (LEVELS - dropped))


def dropout(values: Tensor, rate: float, training: bool, *, shared: int | None = None) -> Tensor:
    """Like torch's dropout. One mask serves every position along the axis `shared`, if given."""
    if not training or rate == 0:
        return values
    shape = tuple(1 if axis == shared else size for axis, size in enumerate(values.shape))
    return values * _mask(values, shape, rate)
