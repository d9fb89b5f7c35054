"""Training by truncated backpropagation, and perplexity."""

import math
from functools import cached_property
from typing import Any

import torch
from pytorch_lightning import Callback
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.corpus import Corpus
from wordlab.data.module import Split
from wordlab.registry import register
from wordlab.tasks.distributed import world_size
from wordlab.tasks.language_modeling.averaging import TriggeredAveraging
from wordlab.tasks.language_modeling.gradient_flow import gradient_flow, recurrent_cells
from wordlab.tasks.language_modeling.graph import GraphedStep, map_state
from wordlab.tasks.language_modeling.model import State
from wordlab.tasks.language_modeling.panels import log_test
from wordlab.tasks.language_modeling.streams import Chunk, scoring_batches, training_batches
from wordlab.tasks.task import Task

EPOCHS, MOST_EPOCHS, LEAST_STEPS = 5, 100, 500


@register("language_modeling")
class LanguageModeling(Task):
    """Predicts each token of running text from those before it."""

    data_type = Corpus
    monitor = "valid/perplexity"
    scored_in_order = True

    _scoring_state: State = None
    _graphed: GraphedStep | None = None

    def batches(self, split: Split) -> Batches | None:
        if (stream := self.data.tokens(split)) is None:
            return None
        if split == "train":
            return training_batches(stream, self.model.symbols, self.data.batch_size or 20, self.model.bptt)
        return scoring_batches(stream, self.model.symbols)

    def default_epochs(self) -> int:
        """Five, or more for a text so short that five would be only a few steps."""
        return max(EPOCHS, min(LEAST_STEPS // len(self.batches("train") or ()), MOST_EPOCHS))

    def guessing_loss(self) -> float:
        return math.log(len(self.model.symbols))

    def on_train_start(self) -> None:
        # DDP, accumulation and loss scaling each need a backward pass of their own.
        plain = world_size() == self.trainer.accumulate_grad_batches == 1 and not self.trainer.scaler
        if self.device.type == "cuda" and plain and vars(type(self.model)).get("capturable"):
            self._graphed = GraphedStep(self.model.loss, list(self.parameters()))

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        self.carried = None  # A process that starts in mid-stream never meets a first chunk.

    def on_train_end(self) -> None:
        self._graphed = None

    def loss(self, batch: Chunk) -> tuple[Tensor, int]:
        inputs = batch.tokens, batch.targets, None if batch.first else self.carried
        if self._graphed:
            loss, self.carried, self._gradients = self._graphed(*inputs)
        else:
            loss, state = self.model.loss(*inputs)
            self.carried = map_state(Tensor.detach, state)  # which is what truncates backpropagation
        return loss, batch.targets.numel()

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self._graphed:
            return super().backward(loss, *args, **kwargs)
        for parameter, gradient in zip(self._graphed.parameters, self._gradients, strict=True):
            parameter.grad = gradient
        return None

    def score_batch(self, batch: Chunk) -> tuple[Tensor, Tensor]:
        """The log-probability of each of the chunk's targets, and whether it is the unknown word."""
        state = None if batch.first else self._scoring_state
        log_probs, self._scoring_state = self.model.score(batch.tokens, batch.targets, state)
        return log_probs[0], batch.targets[0] == self.model.symbols.unknown

    def summarise(self, results: list[tuple[Tensor, Tensor]], split: Split) -> dict[str, Any]:
        log_probs, unknown = (torch.cat(parts).cpu() for parts in zip(*results, strict=True))
        if self.folder and log_probs.isnan().any():
            raise self.diverged(f"the model's state overflows on the {split} text")
        if split == "test" and self.folder:
            log_test(self, log_probs.numpy(), gradient_flow(self.model) if recurrent_cells(self.model) else [])
        loss = -log_probs.double().mean()
        return {
            "perplexity": loss.exp().item(),
            "loss": loss.item(),
            "tokens": len(log_probs),
            "unknown_share": unknown.double().mean().item(),
        }

    def configure_callbacks(self) -> list[Callback]:
        return self._averaging  # Lightning asks again for each stage, and the mean must survive that.

    @cached_property
    def _averaging(self) -> list[Callback]:
        patience = getattr(self.model, "averaging_patience", None)
        return [] if patience is None else [TriggeredAveraging("valid/perplexity", patience)]
