"""Brings a corpus to the GPU piece by piece."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

KEPT_SHARE = 0.25
"""How much of the free memory the pieces may keep."""


class Shelf:
    """Keeps pieces on the device for the next epoch while there is room. The rest stream through each time.

    Args:
        read: Gives the arrays of the piece that a tuple of numbers names.
    """

    def __init__(self, read: Callable[[tuple[int, ...]], Sequence[NDArray[Any]]], device: torch.device) -> None:
        self.read, self.device = read, device
        self.room = KEPT_SHARE * torch.cuda.mem_get_info(device)[0]
        self.kept: dict[tuple[int, ...], list[Tensor]] = {}

    def fetch(self, names: Sequence[tuple[int, ...]], threads: int) -> list[Tensor]:
        """Each of the arrays, joined over the named pieces. The host does not wait for the copies."""
        missing, fresh = [name for name in names if name not in self.kept], {}
        with ThreadPoolExecutor(threads) as pool:
            for name, arrays in zip(missing, pool.map(self.read, missing), strict=True):
                fresh[name] = [torch.from_numpy(a).pin_memory().to(self.device, non_blocking=True) for a in arrays]
                self.room -= sum(array.nbytes for array in arrays)
                if self.room >= 0:
                    self.kept[name] = fresh[name]
        return [torch.cat(parts) for parts in zip(*(fresh.get(name) or self.kept[name] for name in names), strict=True)]
