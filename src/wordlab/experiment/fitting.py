"""Lightning's loop over one model, with validation, early stopping and checkpoints."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from torch import Tensor

from wordlab.errors import WordlabError
from wordlab.experiment.checkpoints import AtomicIO, Checkpoints
from wordlab.experiment.progress import TrainingProgress
from wordlab.experiment.trainer import make_trainer
from wordlab.tasks.distributed import rank
from wordlab.tasks.task import Task

log = logging.getLogger(__name__)


def fit(task: Task, config: Mapping[str, Any], loggers: list[Logger], checkpoint: Path) -> float:
    """Trains, from `checkpoint` if it exists, and leaves the model with its best weights. Returns the seconds."""
    saving = config["trainer"].get("enable_checkpointing", True)
    checkpoints = Checkpoints(checkpoint, config["checkpoint_minutes"], saving)
    if (seconds := checkpoints.skip_finished(task)) is not None:
        return seconds
    train, valid = task.batches("train"), task.batches("valid")
    if not train:
        raise WordlabError("The training data is too short to fill one batch.")
    options = task.trainer_options()
    if options.get("max_epochs") is None and "max_steps" not in options:
        options["max_epochs"] = task.default_epochs()
    if not valid:
        options["limit_val_batches"] = 0
        log.info("There is no validation data, so the run goes to its end and keeps its last weights.")
    feed = checkpoints.feed(train, config["seed"])
    if isinstance(interval := options.get("val_check_interval"), int) and interval > len(feed):
        options.setdefault("check_val_every_n_epoch", None)  # count the steps across epochs

    progress = TrainingProgress(show_bar=options.get("enable_progress_bar", True) and rank() == 0)
    best = BestWeights(config["patience"])
    trainer = make_trainer(options, loggers, [progress, best, checkpoints], AtomicIO())
    trainer.fit(task, feed, valid, ckpt_path=checkpoint if checkpoint.exists() else None)
    if valid and best.validated_at != trainer.global_step:  # it ended between two validations
        trainer.validate(task, valid, verbose=False)
    if best.weights:
        task.model.load_state_dict(best.weights)
        task.scores |= best.scores
    checkpoints.finish(task, progress.seconds)
    return progress.seconds


class BestWeights(Callback):
    """Keeps the weights and scores of the best validation, and stops after `patience` more with no gain."""

    def __init__(self, patience: int | None) -> None:
        self.patience = patience
        self.scores: dict[str, Any] = {}
        self.weights: dict[str, Tensor] = {}
        self.validated_at = -1
        self.stalled = 0

    def on_validation_end(self, trainer: Trainer, task: Any) -> None:
        self.validated_at = trainer.global_step
        if task.monitor not in task.scores:
            return
        sign = 1 if task.mode == "min" else -1
        score, best = sign * task.scores[task.monitor], sign * self.scores.get(task.monitor, sign * math.inf)
        # The later one wins a tie: a score that cannot tell them apart, such as a BLEU of 0, must not undo training.
        if score <= best:
            self.scores = {key: value for key, value in task.scores.items() if key.startswith("valid/")}
            self.weights = {name: tensor.to("cpu", copy=True) for name, tensor in task.model.state_dict().items()}
        self.stalled = 0 if score < best else self.stalled + 1
        trainer.should_stop |= self.stalled == self.patience

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("scores", "weights", "validated_at", "stalled")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
