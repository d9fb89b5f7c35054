"""The clock and the progress bar of the training loop."""

import logging
import time
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)


class TrainingProgress(Callback):
    """Times the training steps alone, shows their speed, and logs a line for each validation or epoch."""

    def __init__(self, show_bar: bool) -> None:
        self.seconds = 0.0
        self._since = 0.0
        console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[status]}"),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=120,
            redirect_stdout=False,
            disable=not (show_bar and (console.is_terminal or console.is_jupyter)),
        )

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        self._row = self._bar.add_task("", total=trainer.estimated_stepping_batches, status="")
        if not self._bar.disable:
            self._bar.start()
        self._since = time.perf_counter()

    def on_train_epoch_start(self, trainer: Trainer, task: Any) -> None:
        self._since = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, task: Any, *_: Any) -> None:
        self._count()
        if not self._bar.disable:
            loss = f"  loss {task.scores['train/loss']:.3f}" if "train/loss" in task.scores else ""
            status = f"{trainer.world_size * task.tokens_trained / self.seconds:,.0f} tokens/s{loss}"
            epoch = f"Epoch {trainer.current_epoch + 1}"
            self._bar.update(self._row, completed=trainer.global_step, description=epoch, status=status)

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        if trainer.state.fn == "fit":
            self._catch_up(task.device)

    def on_validation_end(self, trainer: Trainer, task: Any) -> None:
        if trainer.state.fn == "fit":
            self._log(trainer, task)
        self._since = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, task: Any) -> None:
        self._catch_up(task.device)
        if not trainer.enable_validation:
            self._log(trainer, task)

    def on_train_end(self, *_: Any) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seconds = state["seconds"]

    def _count(self) -> None:
        now = time.perf_counter()
        self.seconds += now - self._since
        self._since = now

    def _catch_up(self, device: torch.device) -> None:
        """A GPU works behind the host, so the last steps are not over when their calls return."""
        if device.type != "cpu":
            torch.get_device_module(device).synchronize()
            self._count()

    def _log(self, trainer: Trainer, task: Any) -> None:
        shown = ["train/loss", task.monitor or task.headline]
        scores = [f"{key} {task.scores[key]:.4g}" for key in shown if isinstance(task.scores.get(key), float)]
        log.info("Epoch %d, %.0f s: %s", trainer.current_epoch + 1, self.seconds, ", ".join(scores))
