"""The record of what a run was made from."""

import inspect
import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from wordlab.data.module import DataModule
from wordlab.errors import WordlabError
from wordlab.experiment.overrides import escaped
from wordlab.registry import lookup
from wordlab.reports.outcomes import digest
from wordlab.storage import FORMAT, atomic, check_format, file_hash, read_json, write_json
from wordlab.tasks.task import Task

LIBRARIES = ("wordlab", "torch", "pytorch-lightning", "hydra-core", "numba", "numpy")
_NOT_A_PLUGIN = re.compile(
    r"(wordlab\.(?!plugins\.)\w+|torch|pytorch_lightning|lightning_fabric|builtins|abc|typing)\b"
)


def write_provenance(task: Task, folder: Path) -> None:
    config = dict(task.config)
    record = {
        "format": FORMAT,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "data": task.data.hashes() | _starting_points(config),
        "code": _plugin_code(task),
    }
    write_json(folder / "provenance.json", record)
    # Without its run_dir the config runs again as it is, and stays true when the folder is moved.
    with atomic(folder / "config.yaml") as staging:
        staging.write_text(as_yaml(config | {"run_dir": None}), encoding="utf-8")


def _plugin_code(task: Task) -> dict[str, str]:
    """A hash for each class of the task, the data module and the model that is not wordlab's core or a library's."""
    classes = {base for part in (task.data, *task.modules()) for base in type(part).__mro__}
    return dict(sorted((cls.__name__, _code_hash(cls)) for cls in classes if not _NOT_A_PLUGIN.match(cls.__module__)))


@cache  # the file may be edited while a sweep still runs the code that it loaded
def _code_hash(cls: type) -> str:
    """Of the class's file. A script or a notebook also holds its calls to wordlab, so there only the methods count."""
    methods = filter(inspect.isfunction, vars(cls).values())
    sources = []
    for code in methods if cls.__module__ == "__main__" else [inspect.getmodule(cls)]:
        with suppress(OSError, TypeError):  # typed at a prompt
            sources.append(inspect.getsource(code))  # type: ignore[arg-type]
    return digest(sources)


def _starting_points(config: dict[str, Any]) -> dict[str, dict[str, str]]:
    """The hashes of the vectors and the run that a model starts from."""
    model = config["model"]
    named = {f"model.{name}": model[name] for name in lookup("model", model["name"]).vector_settings()}
    paths = {key: Path(value) for key, value in (named | {"init_from": config["init_from"]}).items() if value}
    return {
        key: {str(path): file_hash(path / "model" / "weights.safetensors" if path.is_dir() else path)}
        for key, path in paths.items()
    }


def check_same_data(data: DataModule, folder: Path) -> None:
    before, now = check_format(read_json(folder / "provenance.json"), folder)["data"], data.hashes()
    for split in data.sources:
        if list(before.get(split, {}).values()) != list(now.get(split, {}).values()):
            raise WordlabError(f"data.{split} has changed since the run in {folder} read it.")


def check_unseen_holdout(data: DataModule, old_run: Path) -> None:
    """Refuses to cut test data out of files that an inherited model has partly trained on."""
    before, now = read_json(old_run / "provenance.json")["data"].get("train", {}), data.hashes().get("train", {})
    overlap = before.keys() & now.keys() or set(before.values()) & set(now.values())
    holds_out = getattr(data, "holdout", 0) and not (data.sources["valid"] and data.sources["test"])
    if holds_out and overlap and list(before.values()) != list(now.values()):
        raise WordlabError(
            f"data.train overlaps what {old_run} was trained on, so a held-out part would not be unseen. "
            "Give only the new data, or give data.valid and data.test."
        )


def as_yaml(config: dict[str, Any]) -> str:
    """YAML that reads back as these values, even where one looks like an interpolation."""

    def literal(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: literal(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [literal(item) for item in value]
        return escaped(value) if isinstance(value, str) else value

    return OmegaConf.to_yaml(literal(config))
