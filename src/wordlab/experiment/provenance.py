"""The record of what a run was made from."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from wordlab.data.module import DataModule
from wordlab.errors import WordlabError
from wordlab.experiment.overrides import escaped
from wordlab.registry import lookup
from wordlab.storage import FORMAT, atomic, check_format, file_hash, read_json, write_json

LIBRARIES = ("wordlab", "torch", "pytorch-lightning", "hydra-core", "numba", "numpy")


def write_provenance(config: dict[str, Any], data: DataModule, folder: Path) -> None:
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    hashes = data.hashes() | _starting_points(config)
    write_json(folder / "provenance.json", {"format": FORMAT, "versions": versions, "data": hashes})
    # Without its run_dir the config runs again as it is, and stays true when the folder is moved.
    with atomic(folder / "config.yaml") as staging:
        staging.write_text(as_yaml(config | {"run_dir": None}), encoding="utf-8")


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
