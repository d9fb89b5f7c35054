"""The settings that a run starts from: those of a config file, or of the run that `init_from` names."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from wordlab.experiment.run_folder import read_card
from wordlab.experiment.user_files import GROUPS, as_layer, read_yaml
from wordlab.registry import lookup
from wordlab.reports.runs import read_settings

_READING = ("name", "tokenizer", "lowercase", "min_count")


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


def store_base(settings: dict[str, Any], chosen: Collection[str]) -> str:
    """Makes settings a layer below recipes and overrides, and returns the override that selects it.

    Args:
        chosen: The keys on the command line. Choosing a group there replaces that whole section.
    """
    node = as_layer({key: value for key, value in settings.items() if not (key in GROUPS and key in chosen)})
    ConfigStore.instance().store("given", node, group="base", package="_global_")
    return "base=given"
