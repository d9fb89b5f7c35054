"""Brings a corpus to the GPU piece by piece."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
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
        fresh: dict[tuple[int, ...], list[Tensor]] = {name: [] for name in names if name not in self.kept}
        if fresh:
            with ThreadPoolExecutor(threads) as pool:
                pieces = list(pool.map(self.read, fresh))
            for arrays in zip(*pieces, strict=True):
                joined = torch.from_numpy(np.concatenate(arrays)).pin_memory().to(self.device, non_blocking=True)
                self.room -= joined.nbytes
                for tensors, part in zip(fresh.values(), joined.split(list(map(len, arrays))), strict=True):
                    tensors.append(part)
            if self.room >= 0:
                self.kept |= fresh
        return [torch.cat(parts) for parts in zip(*(fresh.get(name) or self.kept[name] for name in names), strict=True)]
