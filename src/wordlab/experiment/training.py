"""One run, from a checked config to a saved and scored model."""

import logging
import math
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from omegaconf import OmegaConf
from pytorch_lightning import Callback, seed_everything
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import Logger

from wordlab.data.batches import Batches
from wordlab.data.module import DataModule
from wordlab.errors import WordlabError
from wordlab.experiment.loggers import LOGGERS
from wordlab.experiment.overrides import escaped
from wordlab.experiment.progress import TrainingProgress
from wordlab.experiment.run_folder import FORMAT, Run, claim_folder, load_vectors, save_model
from wordlab.experiment.trainer import make_trainer, process_settings
from wordlab.experiment.validation import Config, locate_files, settings
from wordlab.nn.memory import keep_freed_memory
from wordlab.registry import lookup
from wordlab.storage import write_json
from wordlab.tasks.model import Model
from wordlab.tasks.task import Task

log = logging.getLogger(__name__)
LIBRARIES = ("wordlab", "torch", "pytorch-lightning", "hydra-core", "numba", "numpy")


def run(config: Config) -> Run:
    locate_files(config)
    logger = LOGGERS[config["logger"]["name"]](**settings(config, "logger"))
    with process_settings(config):
        make_trainer(config["trainer"])  # so that Lightning's own checks come before the data too
        folder = claim_folder(config["run_dir"], config["model"]["name"])
        with _log_to(folder / "train.log"):
            seed_everything(config["seed"], verbose=False)
            data = lookup("data", config["data"]["name"])(**settings(config, "data"))
            data.prepare()
            model = _build_model(config, data)
            _write_provenance(config, data, folder)
            metrics: dict[str, Any] = {}
            with logger.open(folder, config, metrics) as loggers:
                metrics |= _Training(config, folder, loggers).learn_and_score(model, data)
                write_json(folder / "metrics.json", {key: _finite(value) for key, value in metrics.items()})
    return Run(folder, metrics)


def _build_model(config: Config, data: DataModule) -> Model:
    cls, chosen = lookup("model", config["model"]["name"]), settings(config, "model")
    if missing := [name for name in cls.data_parts() if not hasattr(data, name)]:
        raise WordlabError(f"model={cls.name} is built from `{missing[0]}`, which {data.name} data does not give.")
    parts = {name: getattr(data, name) for name in cls.data_parts()}
    parts |= {name: load_vectors(chosen[name], data.encoding) for name in cls.vector_settings() if chosen[name]}
    return cls.build(parts, chosen)


class _Training:
    def __init__(self, config: Config, folder: Path, loggers: list[Logger]) -> None:
        self.config = config
        self.folder = folder
        self.loggers = loggers
        self.fitted: list[tuple[Task, TrainingProgress]] = []

    def learn_and_score(self, model: Model, data: DataModule) -> dict[str, Any]:
        keep_freed_memory()
        started = time.perf_counter()
        model.learn(data, self.fit)
        seconds = sum(progress.seconds for _, progress in self.fitted) or time.perf_counter() - started
        task = self.fitted[-1][0] if self.fitted and self.fitted[-1][0].model is model else self._task(model, data)
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise task.diverged("some weights are not finite")
        save_model(model, self.folder)

        trainer = task.trainer if task._trainer else make_trainer(self.config["trainer"], self.loggers)
        if not any(key.startswith("valid/") for key in task.scores) and (valid := task.batches("valid")):
            trainer.validate(task, valid, verbose=False)
        if test := task.batches("test"):
            trainer.test(task, test, verbose=False)
        tokens = sum(fitted.tokens_trained for fitted, _ in self.fitted) or data.training_tokens()
        task.trainer = trainer
        task.report({"train/seconds": seconds, "train/tokens_per_second": tokens / seconds})
        order = {"test": 0, "valid": 1}
        return dict(sorted(task.scores.items(), key=lambda item: order.get(item[0].split("/")[0], 2)))

    def fit(self, model: Model, data: DataModule) -> None:
        """Runs Lightning's loop, and leaves the model with its best weights."""
        task = self._task(model, data)
        train, valid = task.batches("train"), task.batches("valid")
        if not train:
            raise WordlabError("The training data is too short to fill one batch.")
        train.seed = self.config["seed"]
        options = dict(self.config["trainer"])
        if options.get("max_epochs") is None and options.get("max_steps", -1) == -1:
            options["max_epochs"] = task.default_epochs()
        if not valid:
            options["limit_val_batches"] = 0
        progress, best = TrainingProgress(options.get("enable_progress_bar", True)), _BestWeights()
        trainer = make_trainer(options, self.loggers, [progress, best, *self._callbacks(task, valid)])
        trainer.fit(task, train, valid)
        self.fitted.append((task, progress))
        best.restore(task)

    def _task(self, model: Model, data: DataModule) -> Task:
        return lookup("task", model.task)(model, data, self.config, self.folder)

    def _callbacks(self, task: Task, valid: Batches | None) -> Iterator[Callback]:
        monitor = task.monitor if valid else None
        if self.config["trainer"].get("enable_checkpointing", True):
            folder = self.folder / "checkpoints"
            if monitor:
                yield ModelCheckpoint(folder, "best", monitor, mode=task.mode, enable_version_counter=False)
            else:
                yield ModelCheckpoint(
                    folder, "last", train_time_interval=timedelta(minutes=5), enable_version_counter=False
                )
        if self.config["patience"] and monitor:
            yield EarlyStopping(
                monitor, patience=self.config["patience"], mode=task.mode, check_finite=False, strict=False
            )
        elif self.config["patience"] and not task.monitor:
            raise WordlabError(f"The {task.name} task has no validation score to stop on. Leave `patience` unset.")


class _BestWeights(Callback):
    """Keeps the weights and the scores of the best validation, whether or not checkpoints are written."""

    def __init__(self) -> None:
        self.scores: dict[str, Any] = {}
        self.weights: dict[str, torch.Tensor] = {}
        self.validated_at = 0

    def on_validation_end(self, trainer: Any, task: Any) -> None:
        self.validated_at = trainer.global_step
        if task.monitor not in task.scores:
            return
        sign = 1 if task.mode == "min" else -1
        # The later one wins a tie: a score that cannot tell them apart, such as a BLEU of 0, must not undo training.
        if sign * task.scores[task.monitor] <= sign * self.scores.get(task.monitor, sign * math.inf):
            self.scores = {key: value for key, value in task.scores.items() if key.startswith("valid/")}
            self.weights = {name: tensor.to("cpu", copy=True) for name, tensor in task.model.state_dict().items()}

    def restore(self, task: Task) -> None:
        # A run that ends between validations has weights that were never scored.
        if self.validated_at != task.global_step and (valid := task.batches("valid")):
            task.trainer.validate(task, valid, verbose=False)
        if self.weights:
            task.model.load_state_dict(self.weights)
            task.scores |= self.scores


def _write_provenance(config: Config, data: DataModule, folder: Path) -> None:
    # Without its run_dir the config runs again as it is, and stays true when the folder is moved.
    (folder / "config.yaml").write_text(as_yaml(config | {"run_dir": None}), encoding="utf-8")
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    write_json(folder / "provenance.json", {"format": FORMAT, "versions": versions, "data": data.hashes()})


def as_yaml(config: Config) -> str:
    def literal(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: literal(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [literal(item) for item in value]
        return escaped(value) if isinstance(value, str) else value

    return OmegaConf.to_yaml(literal(config))


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Stderr(logging.Handler):
    """Looks up sys.stderr each time, because the progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


@contextmanager
def _log_to(path: Path) -> Iterator[None]:
    """Sends wordlab's log to the terminal and to a file. A run that fails before it starts leaves no folder."""
    root, file = logging.getLogger("wordlab"), logging.FileHandler(path, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    before = root.handlers, root.level, root.propagate
    root.handlers, root.propagate = [*root.handlers, file, _Stderr()], False
    root.setLevel(logging.INFO)
    try:
        yield
    except Exception as error:
        file.handle(logging.makeLogRecord({"msg": f"Failed: {error}"}))
        raise
    finally:
        file.close()
        root.handlers, level, root.propagate = before
        root.setLevel(level)
        if list(path.parent.iterdir()) == [path]:
            path.unlink()
            path.parent.rmdir()
