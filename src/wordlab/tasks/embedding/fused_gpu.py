"""Runs the word2vec kernel on a GPU, which also makes the random choices. No step waits for the device."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
from numpy.typing import NDArray
from torch import Tensor
from torch.optim import Optimizer

from wordlab.kernels import word2vec_gpu
from wordlab.kernels.word2vec import MEAN
from wordlab.tasks.embedding.fused import Word2VecKernel, too_high
from wordlab.tasks.embedding.shelf import Shelf
from wordlab.text.vocabulary import LINE_END

TILE = word2vec_gpu.TILE.value
STALE = 4.0
"""The most that a row's learning rate, times its decisions in all the tiles in flight, may come to.

The tiles in flight all see the same old row, so their changes add up to one long step. With the worst
timing, training on Wikipedia text diverged at 16.
"""
MOST_DAMPING = 16
"""The most frequent rows keep to STALE by a lower rate, down to this many times lower. Beyond that, fewer tiles fly."""
PROGRAMS_PER_PROCESSOR = 2


class Tiles(NamedTuple):
    """Text with all its random choices made, as `word2vec_gpu.train` describes them."""

    source_limits: Tensor
    target_limits: Tensor
    tokens: Tensor
    lines: Tensor
    radii: Tensor
    negatives: Tensor
    length: Tensor


class Word2VecGPUKernel(Word2VecKernel):
    def prepare(self, optimizer: Optimizer | None = None) -> None:
        model, device = self.model, self.model.embedding.weight.device
        self.shelf = Shelf(lambda span: [np.append(self.tokens[slice(*span)], np.int32(LINE_END))], device)
        self.shared = 32 if model.negatives <= 5 else 64  # a tile's negatives; fewer cost accuracy, more cost time
        self.generator = torch.Generator(device)
        self.capacity = PROGRAMS_PER_PROCESSOR * torch.cuda.get_device_properties(device).multi_processor_count
        keep, noise = model.sampler.keep_chances, model.sampler.noise_shares
        # The two negative ids, for line ends and rare words, index from the end.
        self.keep = torch.tensor(np.append(keep, [0, 0]), dtype=torch.float32, device=device)
        self.noise_bounds = torch.tensor(noise.cumsum()[:-1], device=device)
        # A word's binary decisions in an average tile, as an input row and an output row: so many for its share of
        # the text, and so many as a negative.
        pairs = TILE * sum((reach + 1) / 2 for reach in model.reach if reach)
        outputs = TILE if self.pooling == MEAN else pairs
        per_share = np.array([[pairs * (1 + model.negatives)], [outputs]])
        as_noise = np.outer([0, outputs * model.negatives], noise)
        self.per_share, self.as_noise = (
            torch.tensor(x, dtype=torch.float32, device=device) for x in (per_share, as_noise)
        )
        kept = model.vocab.counts * keep
        self.lowest_limit = STALE / (per_share * kept / kept.sum() + as_noise).max()
        self.step(np.zeros((1, 3), np.int64), 0.0, 1)

    def step(self, batch: NDArray[np.int64], rate: float, threads: int) -> tuple[Tensor, int]:
        (text,) = self.shelf.fetch([(start, stop) for start, stop, _ in batch.tolist()], threads)
        loss, predictions, decisions = self.train_tiles(self.draw(text, int(batch[0, 2])), rate)
        mean = (loss / predictions.clamp(min=1)).masked_fill(too_high(loss, decisions), math.inf)
        return mean, int((batch[:, 1] - batch[:, 0]).sum())

    def draw(self, text: Tensor, seed: int) -> Tiles:
        """Subsamples (time,) ids, and draws their windows and negatives. No shape depends on the draws."""
        chance: dict[str, Any] = {"generator": self.generator.manual_seed(seed), "device": text.device}
        kept = torch.rand(len(text), **chance) < self.keep[text]
        places = torch.nonzero_static(kept, size=len(text), fill_value=0)[:, 0]
        lines = (text == LINE_END).cumsum(0, dtype=torch.int32)
        radii = torch.randint(1, max(self.model.reach) + 1, text.shape, dtype=torch.int32, **chance)
        draws = torch.rand(triton.cdiv(len(text), TILE), self.shared, dtype=torch.float64, **chance)
        negatives = torch.searchsorted(self.noise_bounds, draws, out_int32=True)
        # Counted afresh, because a table or another language may make any word frequent for a step.
        counts = torch.zeros_like(self.as_noise[0]).index_add_(0, text.clamp(min=0), kept.float())
        limits = STALE / torch.addcmul(self.as_noise, self.per_share, counts / (length := kept.sum()))
        return Tiles(limits[0], limits[1], text[places], lines[places], radii, negatives, length)

    def programs(self, rate: float) -> int:
        """How many tiles may be in flight."""
        safe = MOST_DAMPING * self.lowest_limit / rate if rate else math.inf
        return max(1, int(min(safe, self.capacity)))

    def train_tiles(self, tiles: Tiles, rate: float) -> Tensor:
        """Returns the summed loss of a sample of the tiles, and the predictions and binary decisions in it."""
        model, (left, right) = self.model, self.model.reach
        totals = torch.zeros(3, device=tiles.tokens.device)
        word2vec_gpu.train[(min(self.programs(rate), len(tiles.negatives)),)](
            model.embedding.weight.data,
            model.objective.output.weight.data,
            *tiles,
            totals,
            float(rate),
            DIM=model.embedding.embedding_dim,
            LEFT=left,
            RIGHT=right,
            PLACES=triton.next_power_of_2(left + TILE + right),
            SHARED=self.shared,
            DRAWS=model.negatives,
            POOLING=self.pooling,
            num_stages=1,  # rows that were fetched ahead would be staler still
        )
        return totals
