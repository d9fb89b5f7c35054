"""Batches whose order and content depend on the seed and the epoch alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

Plan = Callable[[np.random.Generator], Sequence[Any]]


class Batches:
    """The batches of one split.

    Args:
        plan: Lists one epoch's batches as cheap descriptions, such as arrays of example numbers.
            Every epoch must have the same number of them.
        collate: Turns one description into a batch.
    """

    def __init__(self, plan: Plan, collate: Callable[[Any], Any] = lambda batch: batch) -> None:
        self.plan = plan
        self.collate = collate
        self._length: int | None = None

    def __len__(self) -> int:
        if self._length is None:
            self._length = len(self.plan(np.random.default_rng(0)))
        return self._length

    def __iter__(self) -> Iterator[Any]:
        """One fixed epoch, as validation and testing take it. Training draws a plan for each epoch."""
        return (self.collate(description) for description in self.plan(np.random.default_rng(0)))
