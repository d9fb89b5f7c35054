"""The settings that a run starts from: those of a config file, or of the run that `init_from` names."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from wordlab.errors import WordlabError
from wordlab.experiment.run_folder import read_card
from wordlab.registry import lookup
from wordlab.reports.runs import read_settings

_READING = ("name", "tokenizer", "lowercase", "min_count")


def read_yaml(path: Path) -> dict[str, Any]:
    """A config file as it is written, with its interpolations unresolved."""
    content: Any = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(content, dict):
        raise WordlabError(f"{path} is not a config: it holds a list, not keys and values.")
    return content


def inherited(run: Path, new_data: bool) -> dict[str, Any]:
    """A run's model, and its data. New data takes over only how the old was split into words."""
    model = lookup("model", read_card(run)["model"])
    read_settings(run)  # refuses a damaged file
    old = read_yaml(run / "config.yaml")
    return {
        # Vectors that the old model started from are stored in it, and their file may be gone.
        "model": {key: value for key, value in old["model"].items() if key not in model.vector_settings()},
        "data": {key: value for key, value in old["data"].items() if not new_data or key in _READING},
    }


def store_base(hydra: Hydra, settings: dict[str, Any], chosen: Collection[str]) -> str:
    """Makes settings a layer below recipes and overrides, and returns the override that selects it.

    Args:
        chosen: The keys on the command line. Choosing a group there replaces that whole section.
    """
    node: dict[str, Any] = {"defaults": ["_self_"]}
    for key, value in settings.items():
        options = hydra.config_loader.get_group_options(key)
        if options and isinstance(value, str):  # `model: cbow`
            value = {"name": value}
        if options and key in chosen:
            continue
        if isinstance(value, dict) and (value.get("name") in options or (key == "model" and "name" in value)):
            value = dict(value)
            node["defaults"].append({f"override /{key}": value.pop("name")})
        if value != {}:
            node[key] = value
    ConfigStore.instance().store("given", node, group="base", package="_global_")
    return "base=given"
