"""The user's own YAML files, taken as they are written by someone who has not learned Hydra's conventions."""

from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from wordlab.errors import WordlabError

GROUPS = ("model", "data", "optimizer", "schedule", "trainer", "logger", "experiment", "sweep")
_CHOSEN_BY_NAME = ("model", "data", "schedule", "logger")
"""In these, another `name` means other keys and defaults, so it has to choose the group's option."""


def choosing_key(key: str) -> str:
    """`model` for `model.name`, and any other key as it is."""
    return group if (group := key.removesuffix(".name")) in _CHOSEN_BY_NAME else key


def read_yaml(path: Path) -> dict[str, Any]:
    """A config file as it is written, with its interpolations unresolved."""
    with path.open("rb") as file:  # as bytes, so that YAML follows a byte order mark
        content: Any = OmegaConf.to_container(OmegaConf.load(file))
    if not isinstance(content, dict):
        raise WordlabError(f"{path} is not a config: it holds a list, not keys and values.")
    return content


def as_layer(settings: dict[str, Any]) -> dict[str, Any]:
    """Plain settings in Hydra's form. `model: cbow` or `model: {name: cbow}` chooses a model. Keys may be dotted."""
    layer, choices = OmegaConf.create(), {}
    for key, value in settings.items():
        key = choosing_key(str(key))
        if key in GROUPS and isinstance(value, str):
            choices[key], value = value, {}
        elif key in _CHOSEN_BY_NAME and isinstance(value, dict) and "name" in value:
            value = dict(value)
            choices[key] = value.pop("name")
        if value != {} and key != "defaults":
            OmegaConf.update(layer, key, value)
    overrides = [{f"override /{group}": choice} for group, choice in choices.items()]
    defaults = [*(entry for entry in settings.get("defaults", ["_self_"]) if entry not in overrides), *overrides]
    plain: Any = OmegaConf.to_container(layer)
    return {"defaults": defaults, **plain}


class UserFolder(FileConfigSource):
    """The folder that --config-dir names. Its experiments need no `# @package _global_` and no defaults list."""

    @staticmethod
    def scheme() -> str:
        return "wordlab-user"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        content, header = read_yaml(path), self._get_header_dict(path.read_text("utf-8-sig", "replace"))
        if config_path.startswith("experiment/"):
            content, header = as_layer(content), {"package": header.get("package") or "_global_"}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)
