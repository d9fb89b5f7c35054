"""Batches whose order and content depend on the seed and the epoch alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

Plan = Callable[[np.random.Generator], Sequence[Any]]


class Batches:
    """What Lightning iterates over.

    Args:
        plan: Lists one epoch's batches as cheap descriptions, such as arrays of example numbers.
            Every epoch must have the same number of them.
        collate: Turns one description into a batch.
    """

    batch_sampler = None  # Lightning expects one on any loader that has a `sampler`

    def __init__(self, plan: Plan, collate: Callable[[Any], Any] = lambda batch: batch) -> None:
        self.plan = plan
        self.collate = collate
        self.seed = 0
        self.epoch = 0
        self._length: int | None = None

    @property
    def sampler(self) -> Self:
        """Lightning announces each epoch by calling `loader.sampler.set_epoch`."""
        return self

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        if self._length is None:
            self._length = len(self.plan(np.random.default_rng(self.seed)))
        return self._length

    def __iter__(self) -> Iterator[Any]:
        for description in self.plan(np.random.default_rng([self.seed, self.epoch])):
            yield self.collate(description)
