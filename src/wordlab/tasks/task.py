"""The LightningModule that every task derives from: steps, clipping, scores and logging."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.loggers import WandbLogger
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.module import DataModule, Split
from wordlab.errors import WordlabError
from wordlab.nn.precision import full_precision
from wordlab.reports.outcomes import Outcomes
from wordlab.reports.panels import Panel, add_panels
from wordlab.storage import write_json
from wordlab.tasks.distributed import RowMerger, from_all, rank, world_size
from wordlab.tasks.optimization import SCHEDULES, make_optimizer

HOPELESS = 10
"""A training loss of this many times a guess's counts as divergence."""


class Task(LightningModule):
    """Trains and scores the models of one task. A subclass gives `loss`, `score_batch` and `summarise`.

    Args:
        model: The model.
        data: The prepared data module.
        config: The run's whole config, as plain dictionaries.
        folder: Where tables and panels go. None when a saved model is only being scored.
    """

    plugin_kind: ClassVar[str] = "task"
    name: ClassVar[str]
    data_type: ClassVar[type[DataModule]]

    monitor: str | None = None
    """The validation score that picks the best checkpoint. With None, the last weights are kept."""
    mode: Literal["min", "max"] = "min"
    headline: str | None = None
    """The validation score that is shown during training, for a task with no `monitor`. Sweeps rank by it."""
    scored_in_order = False
    """Whether `score_batch` carries a state from batch to batch, so that processes cannot share the work."""

    def __init__(self, model: Any, data: Any, config: Mapping[str, Any], folder: Path | None = None) -> None:
        super().__init__()
        self.model = model
        self.data = data
        self.config = config
        self.folder = folder
        self.scores: dict[str, Any] = {}
        """The latest of every score, at full precision."""
        self.tokens_trained = self.steps_trained = 0
        self.carried: Any = None
        """Tensors, or tuples of them, that one training step leaves for the next. Checkpoints keep them."""
        self.needs_cpu: bool = model.closed_form
        """Whether it runs on the CPU, whatever device the config asks for."""
        self._results: dict[int, Any] = {}
        self._merger: RowMerger | None = None
        self._losses: list[Tensor] = []
        self._first_loss: float | None = None
        self._epoch_total, self._epoch_steps = 0.0, 0
        self._gradient_norm: Tensor | None = None

    def loss(self, batch: Any) -> tuple[Tensor, int]:
        """The loss to minimise on a training batch, and the number of tokens in the batch."""
        raise NotImplementedError

    def score_batch(self, batch: Any) -> Any:
        """Whatever `summarise` needs from one validation or test batch: sums or predictions, never means."""
        raise NotImplementedError

    def summarise(self, results: list[Any], split: Split) -> dict[str, Any]:
        """A split's scores, from the results of all its batches. The split's name is put before each key."""
        raise NotImplementedError

    def batches(self, split: Split) -> Batches | None:
        """The batches of one split, or None if there is no such split."""
        return self.data.batches(split)

    def guessing_loss(self) -> float:
        """The training loss of a model that guesses. A run that ends an epoch far above it has diverged."""
        return math.inf

    def trainer_options(self) -> dict[str, Any]:
        """The arguments of the Trainer that runs this task."""
        options = dict(self.config["trainer"])
        if self.needs_cpu:
            devices = options.get("devices", 1)
            options |= {"accelerator": "cpu", "devices": len(devices) if isinstance(devices, list) else devices}
        return options

    def default_epochs(self) -> int:
        """How long to train when the config sets no limit. A task may fit it to the size of the data."""
        return 10

    def log_table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Puts a table in the run folder's `tables/` and in W&B."""
        if self.folder:
            write_json(self.folder / "tables" / f"{name}.json", [dict(zip(columns, r, strict=True)) for r in rows])
        if isinstance(self.logger, WandbLogger):
            self.logger.log_table(name, list(columns), [list(row) for row in rows], step=self.steps_trained)

    def log_panels(self, panels: Mapping[str, Panel]) -> None:
        """Puts panels in the report and in W&B."""
        if self.folder:
            add_panels(self.folder, panels)
        if isinstance(self.logger, WandbLogger):
            from wandb import Html

            from wordlab.reports.html import panel_page

            pages = {f"panels/{name}": Html(panel_page(panel), inject=False) for name, panel in panels.items()}
            self.logger.log_metrics(pages, step=self.steps_trained)  # type: ignore[arg-type]

    def log_outcomes(self, outcomes: Outcomes) -> None:
        """Keeps what each test example adds to the score, for the paired test of `wordlab compare`."""
        if self.folder:
            outcomes.save(self.folder)

    def diverged(self, symptom: str) -> WordlabError:
        rate = self.config["optimizer"]["lr"]
        return WordlabError(f"Training diverged: {symptom}. No model was saved. Try an optimizer.lr below {rate}.")

    def configure_optimizers(self) -> Any:
        optimizer = make_optimizer(self.model, self.config["optimizer"], loss_scaling=bool(self.trainer.scaler))
        settings = dict(self.config["schedule"])
        schedule = SCHEDULES[settings.pop("name")](**settings)
        scheduler = schedule.attach(optimizer, int(self.trainer.estimated_stepping_batches), self.monitor, self.mode)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: Any = None
    ) -> None:
        # Lightning makes these same calls, but throws away the norm, and refuses a fused optimizer in 16 bits.
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif gradient_clip_val:
            self._gradient_norm = torch.nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def training_step(self, batch: Any, index: int) -> Tensor | None:
        loss, tokens = self.loss(batch)
        self.record_step(loss, tokens)
        return loss

    def record_step(self, loss: Tensor, tokens: int) -> None:
        """Counts a step towards the logged loss and speed."""
        self._losses.append(loss.detach())
        self.tokens_trained += tokens
        self.steps_trained += 1

    def on_train_batch_start(self, batch: Any, index: int) -> None:
        if self._merger is None and not self.automatic_optimization and world_size() > 1:
            self._merger = RowMerger(self.parameters())

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        if self._merger:
            self._merger.merge()
        trainer: Any = self.trainer
        if len(self._losses) >= trainer.log_every_n_steps or index + 1 == trainer.num_training_batches:
            self._log_training()

    def on_train_epoch_end(self) -> None:
        self._log_training()
        if self._epoch_steps:
            self._check_loss(self._epoch_total / self._epoch_steps)
        self._epoch_total, self._epoch_steps = 0.0, 0

    def _check_loss(self, epoch_mean: float) -> None:
        """Saturated units keep the loss finite, however far the weights have run off.

        A healthy loss can be high too: in the last steps alone from an outlier, in the mean alone from a spike
        that has passed, and from the first step on through a weight penalty.
        """
        loss = min(epoch_mean, self.scores["train/loss"])
        if loss > max(HOPELESS * self.guessing_loss(), 2 * (self._first_loss or 0)):
            raise self.diverged(f"the loss is {loss:.3g}, far above that of guessing")

    def _log_training(self) -> None:
        """Logs the steps since the last call together, so that a step never waits for the device."""
        if not self._losses:
            return
        if self._first_loss is None:
            self._first_loss = max(from_all(self._losses[0].item()))
        loss = sum(from_all(torch.stack(self._losses).float().mean().item())) / world_size()
        self._epoch_total += loss * len(self._losses)
        self._epoch_steps += len(self._losses)
        self._losses.clear()
        if not math.isfinite(loss):
            raise self.diverged(f"the loss is {loss} at step {self.steps_trained}")
        scores = {"train/loss": loss, "train/lr": self.trainer.optimizers[0].param_groups[0]["lr"]}
        if self._gradient_norm is not None:
            scores["train/gradient_norm"] = self._gradient_norm.item()
        self.report(scores)

    def report(self, scores: Mapping[str, Any]) -> None:
        """Sends scores to every logger, and keeps them for metrics.json."""
        self.scores |= scores
        numbers = {key: value for key, value in scores.items() if isinstance(value, int | float)}
        if self.trainer.state.fn == "fit":
            numbers["epoch"] = self.current_epoch
        for logger in self.loggers:
            logger.log_metrics(numbers, step=self.steps_trained)

    def validation_step(self, batch: Any, index: int) -> None:
        if rank() == (0 if self.scored_in_order else index % world_size()):
            # Scores must not depend on the precision that training uses.
            with full_precision(self.device):
                self._results[index] = self.score_batch(batch)

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        scores = self._finish("valid")
        if self.monitor in scores:
            self.log(self.monitor, float(scores[self.monitor]), logger=False)

    def on_test_epoch_end(self) -> None:
        self._finish("test")

    def _finish(self, split: Split) -> dict[str, Any]:
        results = {index: result for share in from_all(self._results) for index, result in share.items()}
        self._results = {}
        summary = self.summarise([results[index] for index in sorted(results)], split) if rank() == 0 else {}
        scores = {f"{split}/{key}": _plain(value) for key, value in from_all(summary)[0].items()}
        self.report(scores)
        return scores


def _plain(value: Any) -> Any:
    """A NumPy or torch number as Python's own, which JSON and checkpoints can hold."""
    return value.item() if hasattr(value, "item") else value
