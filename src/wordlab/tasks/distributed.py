"""What the processes of one run say to each other. Each call also works in a lone process."""

from collections.abc import Iterable
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

Value = TypeVar("Value")

OVERSHOOT = 1.5
"""How far beyond their mean equal changes may take a row. From 2 on, it would swing ever wider."""


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if world_size() > 1 else 0


def from_all(value: Value) -> list[Value]:
    """Every process's value, in order of rank. All of them must call it together."""
    if world_size() == 1:
        return [value]
    values: list[Any] = [None] * world_size()
    distributed.all_gather_object(values, value)
    return values


class RowMerger:
    """Merges tables that each process has changed in place, where DDP sees no gradient.

    Adding the changes overshoots on a frequent word, which every process has moved the same way.
    Averaging them starves a rare word, which only one has seen. So each row's summed change is scaled by
    OVERSHOOT * sum(|change|^2) / |sum(change)|^2, up to 1: near the mean for equal changes, the sum for unrelated ones.
    """

    def __init__(self, tables: Iterable[Tensor]) -> None:
        self.tables = [table.detach() for table in tables]
        self.agreed = [table.clone(memory_format=torch.contiguous_format) for table in self.tables]

    def merge(self) -> None:
        for table, agreed in zip(self.tables, self.agreed, strict=True):
            change = (table - agreed).reshape(len(table), -1).contiguous()
            separate = change.norm(dim=1).square()
            distributed.all_reduce(change)
            distributed.all_reduce(separate)
            shrink = (OVERSHOOT * separate / change.norm(dim=1).square().clamp(min=1e-30)).clamp(max=1)
            agreed.view_as(change).addcmul_(change, shrink[:, None])
            table.copy_(agreed)
