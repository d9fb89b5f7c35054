"""Carries a model's weights over to one with a larger vocabulary, and keeps them near where they were."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class Rows(NamedTuple):
    """What the rows of a table stand for."""

    keys: Sequence[Hashable]  # such as words
    counts: NDArray[np.int64]  # how often each has occurred in all the text so far


class Anchor:
    """Copies the old rows into a new table, and then lets each move by the new text's share of its occurrences.

    A word that the new text lacks stays exactly where it was, and one that was rare before is nearly free.
    """

    def __init__(self, table: Tensor, rows: Rows, old_table: Tensor, old_rows: Rows) -> None:
        index = dict(zip(rows.keys, range(len(rows.keys)), strict=True))
        places = np.array([index.get(key, -1) for key in old_rows.keys], np.int64)
        kept = places >= 0
        freedom = 1 - old_rows.counts[kept] / rows.counts[places[kept]]
        self.table, self.places = table, torch.from_numpy(places[kept])
        self.freedom = torch.from_numpy(freedom).float().reshape(-1, *[1] * (table.dim() - 1))
        self.held = old_table.detach()[torch.from_numpy(kept)]
        table.data[self.places] = self.held

    def pull(self) -> None:
        """Takes back the part of each row's distance from its old place that it was not free to go."""
        self.table.data[self.places] = self.held.lerp(self.table.data[self.places].cpu(), self.freedom).to(self.table)
