"""Checkpoints from which training goes on exactly."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from wordlab.data.batches import Batches
from wordlab.errors import Interrupted, WordlabError
from wordlab.experiment.signals import on_signal
from wordlab.storage import FORMAT, atomic, check_format
from wordlab.tasks.distributed import from_all, rank, world_size
from wordlab.tasks.task import Task


class AtomicIO(TorchCheckpointIO):
    """Lightning's own writer is atomic only when the temporary folder is on the run's file system."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        try:
            with atomic(Path(path)) as staging, staging.open("wb") as file:
                torch.save(checkpoint | {"format": FORMAT}, file)
                file.flush()
                os.fsync(file.fileno())
        except (OSError, RuntimeError) as error:
            cause = error.__context__ or error
            raise WordlabError(f"{path} cannot be written: {cause}. Any earlier checkpoint is intact.") from None

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return check_format(torch.load(path, "cpu", weights_only=True, mmap=True), path)
        except (OSError, RuntimeError, UnpicklingError):
            raise WordlabError(f"{path} is damaged. Delete it, and the run resumes from its start.") from None


def saved_steps(folder: Path) -> int:
    """How many steps of training the checkpoints in a folder hold, over all stages."""
    saved = [AtomicIO().load_checkpoint(path) for path in folder.glob("*.ckpt")]
    states = [each if "seconds" in each else each["callbacks"]["Checkpoints"] for each in saved]
    return max((state["processes"][0]["task"]["steps_trained"] for state in states), default=0)


class Checkpoints(Callback):
    """Saves on a timer and on a signal, and feeds the loop the batches that it has not yet had.

    It saves between two batches, from inside `feed`. That is the one moment at which Lightning has
    finished everything that belongs to the last batch, its validation included, and begun nothing new.
    """

    def __init__(self, path: Path, minutes: float, enabled: bool) -> None:
        self.path = path
        self.seconds = 60 * minutes
        self.enabled = enabled
        self.signal = 0
        self._restored: dict[str, Any] | None = None
        self._handlers = ExitStack()

    def feed(self, batches: Batches, seed: int) -> "_Feed":
        self._feed = _Feed(self, batches, seed)
        return self._feed

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        self.trainer, self.task = trainer, task
        self._saved_at = time.monotonic()
        # Only now, so as to replace Lightning's handler, which saves nothing and exits with 0.
        self._handlers.enter_context(on_signal(lambda number: setattr(self, "signal", number)))

    def on_train_end(self, *_: Any) -> None:
        self._handlers.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()

    def between_batches(self, index: int) -> None:
        if self._restored:
            _restore(self.task, self._restored)
            self._restored = None
            self.trainer.fit_loop._restarting = False  # or Lightning skips this epoch's step of a plateau schedule
        if index % self.trainer.accumulate_grad_batches:
            return  # gradients are not saved
        now = time.monotonic()
        stops, dues = zip(*from_all((self.signal, now - self._saved_at > self.seconds)), strict=True)
        if self.enabled and (any(stops) or any(dues)):
            for logger in self.trainer.loggers:  # or the history might end before the checkpoint does
                logger.save()
            self.trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_at = time.monotonic()
        if any(stops):
            raise Interrupted(max(stops))

    def state_dict(self) -> dict[str, Any]:
        return {"batches": len(self._feed), "processes": from_all(_snapshot(self.task))}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if (state["batches"], len(state["processes"])) != (len(self._feed), world_size()):
            raise WordlabError(f"{self.path} was written with another number of threads or devices. Use the same.")
        self._restored = state["processes"][rank()]

    def finish(self, task: Task, seconds: float) -> None:
        """Replaces the checkpoint with the trained weights, which is all that a later stage needs."""
        processes = from_all(_snapshot(task))
        if self.enabled and rank() == 0:
            for logger in task.loggers:
                logger.save()
            finished = {"state_dict": task.state_dict(), "processes": processes, "seconds": seconds}
            AtomicIO().save_checkpoint(finished, self.path)
        if stop := max(from_all(self.signal)):
            raise Interrupted(stop)

    def skip_finished(self, task: Task) -> float | None:
        """If training had ended before the run was stopped, restores its result and returns its seconds."""
        if not self.path.exists() or "seconds" not in (saved := AtomicIO().load_checkpoint(self.path)):
            return None
        task.load_state_dict(saved["state_dict"])
        _restore(task, saved["processes"][rank() % len(saved["processes"])])
        return saved["seconds"]


class _Feed:
    """This process's share of each epoch: an unbroken stretch, so that a recurrent state stays meaningful."""

    def __init__(self, checkpoints: Checkpoints, batches: Batches, seed: int) -> None:
        self.checkpoints, self.batches, self.seed = checkpoints, batches, seed

    def __len__(self) -> int:
        return -(-len(self.batches) // world_size())  # equal shares, or a process would wait for ever

    def __iter__(self) -> Iterator[Any]:
        trainer, share = self.checkpoints.trainer, len(self)
        plan = self.batches.plan(np.random.default_rng([self.seed, trainer.current_epoch]))
        for index in range(trainer.fit_loop.epoch_loop.batch_progress.current.completed, share):
            self.checkpoints.between_batches(index)
            yield self.batches.collate(plan[(rank() * share + index) % len(plan)])


def _snapshot(task: Task) -> dict[str, Any]:
    """What one process holds besides the weights, in types that load without pickle."""
    numpy_state: Any = np.random.get_state()
    return {
        "task": {name: getattr(task, name) for name in ("scores", "tokens_trained", "steps_trained", "carried")},
        "python": random.getstate(),
        "numpy": (numpy_state[0], numpy_state[1].tolist(), *numpy_state[2:]),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state(task.device) if task.device.type == "cuda" else None,
    }


def _restore(task: Task, state: dict[str, Any]) -> None:
    for name, value in state["task"].items():
        setattr(task, name, task.transfer_batch_to_device(value, task.device, 0))
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"].clone())
    if state["cuda"] is not None and task.device.type == "cuda":
        torch.cuda.set_rng_state(state["cuda"].clone(), task.device)
