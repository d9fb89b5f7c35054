"""Where a run's metrics go. Each class is a choice of `logger`, and its keyword arguments are the settings."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger, WandbLogger

from wordlab.errors import WordlabError
from wordlab.experiment.checkpoints import saved_steps


class NoLogger:
    @contextmanager
    def open(self, folder: Path, config: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[list[Logger]]:
        """Lightning's loggers for one run. By the end of the block, `scores` holds the final ones."""
        yield []


class Csv:
    @contextmanager
    def open(self, folder: Path, config: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[list[Logger]]:
        path = folder / "history" / "metrics.csv"
        earlier = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []
        history = CSVLogger(folder, name="history", version="")
        kept = saved_steps(folder / "checkpoints")  # the later steps of a killed run are about to be taken again
        for row in earlier:  # Lightning starts the file afresh, also for a resumed run
            if 0 < (step := int(row["step"] or 0)) <= kept:
                history.log_metrics({key: float(value) for key, value in row.items() if key and value}, step)
        history.save()
        try:
            yield [history]
        finally:
            history.save()


class TensorBoard(Csv):
    def __init__(self) -> None:
        if not find_spec("tensorboard"):
            raise WordlabError("logger=tensorboard needs TensorBoard: pip install tensorboard")

    @contextmanager
    def open(self, folder: Path, config: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[list[Logger]]:
        board = TensorBoardLogger(folder, name="tensorboard", version="", default_hp_metric=False)
        with super().open(folder, config, scores) as history:
            yield [board, *history]
        board.finalize("success")


class Wandb(Csv):
    def __init__(
        self,
        *,
        mode: Literal["online", "offline", "disabled"] | None = None,
        project: str = "wordlab",
        entity: str | None = None,
        group: str | None = None,
        tags: Sequence[str] = (),
    ) -> None:
        self.mode: Any = mode or os.environ.get("WANDB_MODE") or "offline"
        self.labels: dict[str, Any] = {"project": project, "entity": entity, "group": group, "tags": tags}

    @contextmanager
    def open(self, folder: Path, config: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[list[Logger]]:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        wandb.util.pd_available = False  # or it imports pandas, only to ask whether a value is a DataFrame

        # Left alone, W&B records the host, the user, the git remote, the packages and the console.
        private = wandb.Settings(
            console="off",
            disable_git=True,
            host="wordlab",
            save_code=False,
            mode=self.mode,
            silent=self.mode != "online",
            x_disable_machine_info=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_save_requirements=False,
        )
        name = f"{config['model']['name']}-{folder.name}" if folder.name.isdigit() else folder.name
        if earlier := sorted(folder.glob("wandb/*run-*-*")):  # a resumed run stays one run in W&B
            self.labels |= {
                "id": earlier[0].name.rpartition("-")[2],
                "resume": "allow" if self.mode == "online" else None,
            }
        try:
            run = wandb.init(
                name=name,
                dir=folder.resolve(),  # W&B's service keeps the working folder of the first run
                config=_shareable(config),
                reinit="create_new",
                settings=private,
                **self.labels,
            )
        except wandb.Error as error:
            raise WordlabError(f"W&B could not start: {error}") from None
        failed = True
        try:  # not `with run`, which prints a traceback for every fault
            with _tables_in(folder / "wandb"), super().open(folder, config, scores) as history:
                yield [WandbLogger(experiment=run), *history]
            run.summary.update(dict(scores))
            failed = False
        finally:
            run.finish(exit_code=int(failed))


@contextmanager
def _tables_in(folder: Path) -> Iterator[None]:
    """Tables quote the user's text. Left alone, W&B keeps them in the home folder, where they outlive the run."""
    if "WANDB_DATA_DIR" in os.environ:
        yield
        return
    os.environ["WANDB_DATA_DIR"] = str(folder.resolve())
    try:
        yield
    finally:
        del os.environ["WANDB_DATA_DIR"]


def _shareable(value: Any) -> Any:
    """The config with files known by their names alone."""
    if isinstance(value, Mapping):
        return {key: _shareable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shareable(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


LOGGERS: dict[str, Any] = {"wandb": Wandb, "csv": Csv, "tensorboard": TensorBoard, "none": NoLogger}
