"""One run, from a checked config to a saved and scored model."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import seed_everything
from pytorch_lightning.loggers import Logger
from torch import OutOfMemoryError

from wordlab.data.module import DataModule
from wordlab.errors import WordlabError
from wordlab.experiment.claims import locked, new_folder
from wordlab.experiment.fitting import fit
from wordlab.experiment.locations import locate_files
from wordlab.experiment.loggers import LOGGERS, NoLogger
from wordlab.experiment.processes import joined, launched_by_others, local_devices
from wordlab.experiment.provenance import check_same_data, check_unseen_holdout, write_provenance
from wordlab.experiment.run_folder import Run, load_model, load_vectors, save_model
from wordlab.experiment.run_log import log_to
from wordlab.experiment.signals import on_signal
from wordlab.experiment.trainer import make_trainer, process_settings
from wordlab.experiment.validation import Config, settings
from wordlab.nn.memory import keep_freed_memory
from wordlab.registry import lookup
from wordlab.reports.text import finite
from wordlab.storage import write_json
from wordlab.tasks.distributed import from_all, rank
from wordlab.tasks.model import Model
from wordlab.tasks.task import Task

log = logging.getLogger(__name__)


def run(config: Config, resuming: bool = False) -> Run:
    """Trains, scores and saves. Of several processes, all run this and the first does all the writing."""
    locate_files(config)
    cls = lookup("model", config["model"]["name"])
    several = local_devices(config["trainer"]) > 1 or launched_by_others()
    if several and cls.__module__ == "__main__":
        raise WordlabError(f"Other processes cannot see {cls.__name__}. Move it to a file in ./wordlab_plugins.")
    with ExitStack() as stack:
        stack.enter_context(on_signal())
        if not cls.closed_form:
            stack.enter_context(joined(config, resuming))
        elif launched_by_others():
            raise WordlabError(f"model={cls.name} is counted or solved in one process. Start it with no launcher.")
        stack.enter_context(process_settings(config))
        make_trainer(config["trainer"])  # so that Lightning's own checks come before the data too
        logger = LOGGERS[config["logger"]["name"]](**settings(config, "logger")) if rank() == 0 else NoLogger()
        folder = from_all(stack.enter_context(_own_folder(config, resuming)) if rank() == 0 else Path())[0]
        stack.enter_context(log_to(folder / "train.log" if rank() == 0 else None))
        stack.enter_context(_enough_memory())
        if several and cls.closed_form:
            log.info(f"{cls.name} is counted or solved, not trained by steps, so it uses one process.")

        seed_everything(config["seed"], verbose=False)
        model, data = _model_and_data(config)
        if rank() > 0:
            seed_everything((config["seed"] + rank()) % 2**32, verbose=False)  # its own dropout
        # Made before anything is written, since a task may have files of its own to read.
        task = lookup("task", model.task)(model, data, config, folder if rank() == 0 else None)
        if resuming:
            check_same_data(data, folder)
        if rank() == 0:
            write_provenance(task, folder)
        metrics: dict[str, Any] = {}
        with logger.open(folder, config, metrics) as loggers:
            metrics |= _learn_and_score(task, config, folder, loggers)
        if rank() == 0:  # last, because it marks the run as finished
            write_json(folder / "metrics.json", {key: finite(value) for key, value in metrics.items()})
    return Run(folder, metrics)


@contextmanager
def _own_folder(config: Config, resuming: bool) -> Iterator[Path]:
    run_dir = config["run_dir"]
    place = nullcontext(Path(run_dir)) if resuming else new_folder(run_dir, config["model"]["name"])
    with place as folder, locked(folder):
        yield folder


@contextmanager
def _enough_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        raise WordlabError(
            "There is not enough memory for this run. Lower the model's sizes, data.max_vocab or data.batch_size."
        ) from error


def _model_and_data(config: Config) -> tuple[Model, DataModule]:
    cls, chosen = lookup("model", config["model"]["name"]), settings(config, "model")
    data = lookup("data", config["data"]["name"])(**settings(config, "data"))
    old = load_model(Path(config["init_from"])) if config["init_from"] else None
    if old is None:
        data.prepare()
    elif old.name == cls.name and (cls.grows or not cls.closed_form):
        check_unseen_holdout(data, Path(config["init_from"]))
        data.extend(old.parts, grow=cls.grows)
    else:
        reason = "is counted or solved afresh" if old.name == cls.name else f"cannot go on from a {old.name} run"
        raise WordlabError(f"init_from: model={cls.name} {reason}.")
    if missing := [name for name in cls.data_parts() if not hasattr(data, name)]:
        raise WordlabError(f"model={cls.name} is built from `{missing[0]}`, which {data.name} data does not give.")
    parts = (old.parts if old else {}) | {name: getattr(data, name) for name in cls.data_parts()}
    parts |= {name: load_vectors(chosen[name], data.encoding) for name in cls.vector_settings() if chosen[name]}
    model = cls.build(parts, chosen)
    if old:
        model.inherit(old)
    return model, data


def _learn_and_score(task: Task, config: Config, folder: Path, loggers: list[Logger]) -> dict[str, Any]:
    model, data = task.model, task.data
    stages: list[tuple[Task, float]] = []

    def fit_stage(trained: Model, source: DataModule) -> None:
        keep_freed_memory()  # not for counted models, whose arrays only grow
        whole = trained is model and source is data and not stages
        stage = task if whole else lookup("task", trained.task)(trained, source, config, task.folder)
        stage.steps_trained = stages[-1][0].steps_trained if stages else 0
        name = f"stage-{len(stages) + 1}.ckpt" if stages else "last.ckpt"
        stages.append((stage, fit(stage, config, loggers, folder / "checkpoints" / name)))

    started = time.perf_counter()
    model.learn(data, fit_stage)
    seconds = sum(seconds for _, seconds in stages) or time.perf_counter() - started
    if stages and stages[-1][0].model is model:
        task = stages[-1][0]
    task.steps_trained = stages[-1][0].steps_trained if stages else 0
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise task.diverged("some weights are not finite")
    if rank() == 0 and not (folder / "model").exists():
        save_model(model, folder, task.monitor or task.headline, task.mode)

    task.trainer = trainer = make_trainer(task.trainer_options(), loggers)
    if not any(key.startswith("valid/") for key in task.scores) and (valid := task.batches("valid")):
        trainer.validate(task, valid, verbose=False)
    if test := task.batches("test"):
        trainer.test(task, test, verbose=False)
    tokens = sum(from_all(sum(fitted.tokens_trained for fitted, _ in stages))) or data.training_tokens()
    task.report({"train/seconds": seconds, "train/tokens_per_second": tokens / seconds})
    order = {"test": 0, "valid": 1}
    return dict(sorted(task.scores.items(), key=lambda item: order.get(item[0].split("/")[0], 2)))
