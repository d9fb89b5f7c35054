"""Command-line overrides as people type them, made fit for Hydra's grammar."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from wordlab.errors import WordlabError
from wordlab.experiment.user_files import choosing_key

_PLAIN = re.compile(r"[\w.+-]*", re.ASCII)
_NAME = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z][\w-]*", re.ASCII | re.IGNORECASE)
_PATH_KEY = re.compile(r"run_dir|init_from|model\.vectors|data\.(train|valid|test|analogies|similarity)")


def for_hydra(override: str, groups: Collection[str]) -> str:
    """Quotes file names that the grammar would refuse or misread, and lets any key be set without a `+`.

    Whether the key exists is checked later, where the right ones can be suggested.
    """
    key, equals, value = override.partition("=")
    if key.lstrip("+") in ("hydra.run.dir", "hydra.sweep.dir"):
        raise WordlabError(f"Set run_dir instead of {key}.")
    if key.startswith("~") or (equals and key.startswith(("hydra.", "hydra/"))):
        return override
    if key.startswith("--"):
        raise WordlabError(f"There is no option {key}. Settings are KEY=VALUE, such as model=cbow model.dim=50.")
    if not equals and key.endswith((".yaml", ".yml")):
        raise WordlabError(f"{key}: `wordlab train` takes one config file, as its first argument.")
    if not equals or not re.fullmatch(r"\+{0,2}[\w.]+", key, re.ASCII):
        raise WordlabError(f"'{override}' is not a setting. Write KEY=VALUE, as in data.train=FILE or data.test=FILE.")
    key = choosing_key(key)
    if key.lstrip("+") in groups:
        return f"{key}={_choice(value)}"
    key = key.lstrip("+")
    if _PATH_KEY.fullmatch(key) and not value:  # such as a shell variable that was never set
        raise WordlabError(f"{key}: the value is empty.")
    if key == "run_dir" and value != "null" and "${" not in value:  # never swept, so a comma is part of its name
        return f"++{key}={quoted(value)}"
    if _PATH_KEY.fullmatch(key) and _PLAIN.fullmatch(value) and value[0].isdigit():  # 2024_01 is a name, not a number
        return f"++{key}={quoted(value)}"
    return f"++{key}={_value(value)}"


def as_typed(overrides: Iterable[str]) -> list[str]:
    """Overrides that describe a sweep's job, without what was added to them for Hydra."""
    return [override.lstrip("+") for override in overrides if not override.startswith(("base=", "++run_dir="))]


def as_list(overrides: Iterable[str]) -> list[str]:
    """The overrides of a Python call, in which people also pass a string, a dictionary or their text."""
    listed = list(overrides)
    if isinstance(overrides, str | Mapping) or not all(isinstance(item, str) for item in listed):
        raise WordlabError('Settings are a list of strings, such as ["model=cbow"]. Text to train on is sentences=.')
    return listed


def as_values(overrides: Sequence[str]) -> dict[str, Any]:
    """Each key with its value, for settings that need no config around them."""
    parsed = OverridesParser.create().parse_overrides([for_hydra(override, ()) for override in overrides])
    if several := [each.key_or_group for each in parsed if each.is_sweep_override()]:
        raise WordlabError(f"{several[0]} gives several values. A list goes in brackets.")
    return resolved({each.key_or_group: each.value() for each in parsed})


def resolved(values: dict[str, Any]) -> Any:
    """The values with their interpolations filled in, and their escaped ones back as text."""
    try:
        return OmegaConf.to_container(OmegaConf.create(values), resolve=True)
    except OmegaConfBaseException as error:
        raise WordlabError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None


def split_resume(overrides: Sequence[str], config_name: str | None = None) -> tuple[Path | None, list[str]]:
    """The folder that `resume=` names, if any, and the other overrides."""
    overrides = as_list(overrides)
    if not (named := [override for override in overrides if override.startswith("resume=")]):
        return None, overrides
    if not (folder := named[-1].removeprefix("resume=")):
        raise WordlabError("resume: the value is empty.")
    if config_name:
        raise WordlabError(f"A resumed run keeps its settings, so it takes no config file. Leave {config_name} out.")
    return Path(folder).expanduser(), [override for override in overrides if override not in named]


def quoted(text: str) -> str:
    """A value that Hydra and OmegaConf read as exactly this text."""
    return QuotedString(escaped(text), Quote.single).with_quotes()


def escaped(text: str) -> str:
    """Text in which OmegaConf finds no interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _choice(value: str) -> str:
    """A choice in a config group, or several. Hydra fails with a traceback on one that is not text, such as `false`."""
    if value.endswith(")") and _parses(value):
        return value
    names = [name.strip() for name in value.strip("[]").split(",")]
    return ",".join(name if _NAME.fullmatch(name) else quoted(name) for name in names)


def _value(value: str) -> str:
    if _PLAIN.fullmatch(value):
        return value
    if _is_file(value):
        return quoted(value)
    if value.startswith("[") and value.endswith("]") and not _parses(value):
        return f"[{_value(value[1:-1])}]"
    if _parses(value):
        return value
    if "," in value:
        return ",".join(_value(item.strip()) for item in value.split(","))
    return quoted(value)


def _is_file(value: str) -> bool:
    try:
        return Path(value).expanduser().exists()
    except (OSError, RuntimeError):  # too long for a name, or the home folder of nobody
        return False


def _parses(value: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([f"key={value}"])
    except HydraException:
        return False
    return True
