"""The settings that a run starts from: those of a config file, or of the run that `init_from` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from wordlab.errors import WordlabError
from wordlab.experiment.run_folder import read_card
from wordlab.experiment.user_files import GROUPS, as_layer, read_yaml
from wordlab.registry import lookup
from wordlab.reports.runs import read_settings

_SPLITTING = ("name", "tokenizer", "lowercase", "min_count")
_COLUMNS = ("text", "label", "tag_names")


def inherited(run: Path, own: dict[str, Any], new_data: bool) -> dict[str, Any]:
    """The settings of a file, `own`, laid over a run's model and data."""
    model = lookup("model", read_card(run)["model"])
    read_settings(run)  # refuses a damaged file
    old = read_yaml(run / "config.yaml")
    # Vectors that the old model started from are stored in it, and their file may be gone.
    kept = {
        "model": {key: value for key, value in old["model"].items() if key not in model.vector_settings()},
        "data": _for_new_data(old["data"]) if new_data else old["data"],
    }
    settings = kept | own
    for name, section in kept.items():
        if settings[name] == section["name"]:
            settings[name] = section
        elif isinstance(settings[name], dict) and settings[name].get("name", section["name"]) == section["name"]:
            settings[name] = section | settings[name]
    return settings


def _for_new_data(data: dict[str, Any]) -> dict[str, Any]:
    """How the old data was split into words, and which columns of its files were the inputs and the answers."""
    labelled_files = "label" in data and not str(data["train"]).startswith("hf:")
    return {key: value for key, value in data.items() if key in _SPLITTING or (labelled_files and key in _COLUMNS)}


def store_base(hydra: Hydra, settings: dict[str, Any], typed: Mapping[str, str]) -> str:
    """Makes settings a layer below recipes and overrides, and returns the override that selects it.

    Args:
        typed: The keys on the command line, with their values.
    """
    for group in ("experiment", "sweep"):
        if isinstance(settings.get(group), str):  # it would be laid over the file that chose it
            raise WordlabError(f"A file cannot choose {group}={settings[group]}. Put that on the command line.")
    settings = dict(settings)
    for group in settings.keys() & typed.keys() & set(GROUPS):
        section, choice = settings.pop(group), typed[group]
        if isinstance(section, dict) and section.get("name", choice) == choice:
            overruled = _keys_set_by(hydra, group, choice)
            settings[group] = {key: value for key, value in section.items() if key not in overruled}
    ConfigStore.instance().store("given", as_layer(settings), group="base", package="_global_")
    return "base=given"


def _keys_set_by(hydra: Hydra, group: str, choices: str) -> set[str]:
    """What the files of these options set, such as `accelerator` for `trainer=gpu`."""
    files = hydra.config_loader.repository  # type: ignore[attr-defined]
    paths = [f"{group}/{choice}" for choice in choices.split(",")]
    options = [files.load_config(path).config for path in paths if files.config_exists(path)]
    return {key for option in options for key in option if not OmegaConf.is_missing(option, key)}
