"""Runs GloVe's kernel on a GPU. No step waits for the device."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim import Optimizer

from wordlab.kernels import glove_gpu
from wordlab.tasks.embedding.cells import DIVERGED, GloVeKernel
from wordlab.tasks.embedding.shelf import Shelf

STALE = 8
"""How many of the cells in flight may be expected to lie in the fullest row."""
PROGRAMS_PER_PROCESSOR = 4


class GloVeGPUKernel(GloVeKernel):
    def prepare(self, optimizer: Optimizer) -> None:
        model, device = self.model, self.model.word.weight.device
        tables = [table.weight for table in (model.word, model.context, model.word_bias, model.context_bias) if table]
        self.tables = tuple(table.data for table in tables)
        self.squares = tuple(optimizer.state[table]["sum"] for table in tables)
        self.eps = optimizer.defaults["eps"]
        self.shelf = Shelf(self._read, device)
        # A row has at most one cell for each word that occurs.
        in_flight = STALE * len(self.cells.counts) // self.cells.words
        capacity = PROGRAMS_PER_PROCESSOR * torch.cuda.get_device_properties(device).multi_processor_count
        self.programs = max(1, min(in_flight // glove_gpu.CELLS.value, capacity))
        self.step(np.zeros((1, 4), np.int64), 0.0, 1)

    def step(self, batch: NDArray[np.int64], rate: float, threads: int) -> tuple[Tensor, int]:
        cells = self.shelf.fetch([(band, start, stop) for band, start, stop, _ in batch.tolist()], threads)
        loss = self._train(cells, rate) / max(len(cells[0]), 1)
        return loss.masked_fill(loss > DIVERGED, math.inf), int(batch[:, 3].sum())

    def _read(self, stretch: tuple[int, ...]) -> list[NDArray[Any]]:
        cells, targets, weights = self.cells.read(np.array(stretch))
        return [cells["word"].astype(np.int32), cells["context"].astype(np.int32), targets, weights]

    def _train(self, cells: list[Tensor], rate: float) -> Tensor:
        total = self.tables[0].new_zeros(())
        settings = {"DIM": self.tables[0].shape[1], "BIASED": len(self.tables) == 4, "num_stages": 1}
        glove_gpu.train[(self.programs,)](
            self.tables, self.squares, *cells, len(cells[0]), total, float(rate), self.eps, **settings
        )
        return total
