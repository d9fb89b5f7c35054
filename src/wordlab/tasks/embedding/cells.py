"""Batches of the co-occurrence matrix's cells, and GloVe's kernel run on them from many threads."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import Optimizer

from wordlab.data.batches import Batches
from wordlab.data.cooccurrence import Cells, Cooccurrences
from wordlab.data.token_stream import TokenStream
from wordlab.kernels import glove
from wordlab.kernels.counting import CELL
from wordlab.kernels.simd import as_rows, padded
from wordlab.tasks.embedding.fused import divide

DIVERGED = 1000
"""A mean loss far above that of predicting zero for the log of any count."""


class CellBatch(NamedTuple):
    word: Tensor  # (batch,) ids
    context: Tensor  # (batch,) ids
    target: Tensor  # (batch,)
    weight: Tensor  # (batch,)
    tokens: int


class WeightedCells:
    """A text's cells, with GloVe's target and weight for each.

    Args:
        conditional: Whether the target is the log of the cell's share of its row, and not of its count.
    """

    def __init__(self, counts: Cooccurrences, text: TokenStream, x_max: float, power: float, conditional: bool) -> None:
        self.counts, self.tokens, self.x_max, self.power = counts, len(text), x_max, power
        self.words = int(np.count_nonzero(text.counts))
        # Validation text and new documents are shorter than all that the model has seen, so their counts are scaled.
        self.log_scale = math.log(text.vocab.counts.sum() / text.counts.sum())
        self.log_rows = np.log(counts.totals("word").clip(1e-30)).astype(np.float32) if conditional else None

    def plan(self, size: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Stretches of up to `size` cells that cover the matrix once, in random order: band, start, stop, tokens."""
        stretches = np.array(
            [
                (band, start, min(start + size, cells))
                for band, cells in enumerate(self.counts.band_sizes)
                for start in range(0, cells, size)
            ]
        )
        done = np.cumsum(stretches[:, 2] - stretches[:, 1]) / len(self.counts)
        tokens = np.diff((done * self.tokens).astype(np.int64), prepend=0)
        return np.column_stack([stretches, tokens])[rng.permutation(len(stretches))]

    def read(self, stretch: NDArray[np.int64]) -> tuple[Cells, NDArray[np.float32], NDArray[np.float32]]:
        """The cells of a stretch, their targets and their weights."""
        cells = self.counts.read(*stretch[:3].tolist())
        logs = np.log(cells["count"].copy())
        weights = np.exp(np.minimum(logs - math.log(self.x_max), 0) * self.power)
        return cells, logs + self.log_scale if self.log_rows is None else logs - self.log_rows[cells["word"]], weights

    def batch(self, stretch: NDArray[np.int64]) -> CellBatch:
        cells, targets, weights = self.read(stretch)
        word, context = (torch.from_numpy(cells[field].astype(np.int64)) for field in ("word", "context"))
        return CellBatch(word, context, torch.from_numpy(targets), torch.from_numpy(weights), int(stretch[3]))


class GloVeKernel:
    optimizer = "adagrad"
    optimizer_settings = ("initial_accumulator_value",)

    def __init__(self, model: Any) -> None:
        self.model = model

    def for_gpu(self) -> "GloVeKernel":
        from wordlab.tasks.embedding.cells_gpu import GloVeGPUKernel

        return GloVeGPUKernel(self.model)

    def prepare(self, optimizer: Optimizer) -> None:
        self.words = _share(self.model.word, self.model.word_bias, 0, optimizer)
        self.contexts = _share(self.model.context, self.model.context_bias, 1, optimizer)
        nothing = np.zeros(0, np.float32)
        glove.train(self.words, self.contexts, np.zeros(0, CELL), nothing, nothing, np.float32(0))

    def batches(self, tokens: TokenStream, size: int | None) -> Batches:
        self.cells: WeightedCells = self.model.cells(tokens)
        steps, stretch = divide(len(self.cells.counts), size)
        return Batches(lambda rng: np.array_split(self.cells.plan(stretch, rng), steps))

    def step(self, batch: NDArray[np.int64], rate: float, threads: int) -> tuple[Tensor, int]:
        with ThreadPoolExecutor(threads) as pool:
            loss = sum(pool.map(partial(self._train_stretch, rate), batch)) / (batch[:, 2] - batch[:, 1]).sum()
        return torch.tensor(loss if loss < DIVERGED else math.inf), int(batch[:, 3].sum())

    def _train_stretch(self, rate: float, stretch: NDArray[np.int64]) -> float:
        return glove.train(self.words, self.contexts, *self.cells.read(stretch), np.float32(rate))


def _share(vectors: nn.Embedding, bias: nn.Embedding | None, side: int, optimizer: Optimizer) -> glove.Table:
    """Moves one side's weights, and the optimizer's sums for them, into the kernel's rows."""
    size, dim = vectors.weight.shape
    weights, squares, trained = (padded(rows, dim + 2 * (bias is not None)) for rows in (size, size, 1))
    places = {vectors.weight: slice(dim)}
    if bias is not None:
        places[bias.weight], weights[:, dim + 1 - side] = slice(dim + side, dim + side + 1), 1
    for weight, columns in places.items():
        state = optimizer.state[weight]
        weights[:, columns], squares[:, columns], trained[:, columns] = weight.detach().numpy(), state["sum"].numpy(), 1
        weight.data, state["sum"] = torch.from_numpy(weights)[:, columns], torch.from_numpy(squares)[:, columns]
    np.maximum(squares, optimizer.defaults["eps"] ** 2, out=squares)
    return glove.Table(as_rows(weights), as_rows(squares), as_rows(trained))
