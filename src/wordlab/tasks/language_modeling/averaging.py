"""Weight averaging that starts when validation stops improving (Merity et al., 2017)."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor


class TriggeredAveraging(Callback):
    """Keeps the mean of the weights of every step after the trigger.

    From the start of a validation until the next training step the model holds the mean, so the mean is
    what is scored and saved. Training itself goes on from the weights that it had.

    Args:
        monitor: A validation score, lower being better.
        patience: The trigger is a score that is worse than one from more than this many checks before.
    """

    def __init__(self, monitor: str, patience: int) -> None:
        self.monitor, self.patience = monitor, patience
        self.scores: list[float] = []
        self.steps = 0
        self.spare: list[Tensor] = []  # The mean, or the training weights while the model holds the mean.
        self.holds_mean = False

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        self.spare = [tensor.to(task.device, copy=True) for tensor in self.spare]  # From a checkpoint, if any.

    def on_train_batch_start(self, trainer: Trainer, task: LightningModule, *batch: Any) -> None:
        self._hold(task, mean=False)

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, task: LightningModule, *batch: Any) -> None:
        if self.spare:
            self.steps += 1
            for mean, weight in zip(self.spare, task.parameters(), strict=True):
                mean.lerp_(weight, 1 / self.steps)

    def on_validation_start(self, trainer: Trainer, task: LightningModule) -> None:
        self._hold(task, mean=True)

    def on_validation_end(self, trainer: Trainer, task: LightningModule) -> None:
        if self.spare or trainer.sanity_checking:
            return
        self.scores.append(float(trainer.callback_metrics[self.monitor]))
        if any(earlier < self.scores[-1] for earlier in self.scores[: -1 - self.patience]):
            self.spare = [weight.detach().clone() for weight in task.parameters()]

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("scores", "steps", "spare", "holds_mean")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    @torch.no_grad()
    def _hold(self, task: LightningModule, mean: bool) -> None:
        if self.spare and self.holds_mean != mean:
            held = [weight.clone() for weight in task.parameters()]
            for weight, spare in zip(task.parameters(), self.spare, strict=True):
                weight.copy_(spare)
            self.spare, self.holds_mean = held, mean
