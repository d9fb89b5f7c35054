"""Command-line overrides as people type them, made fit for Hydra's grammar."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from wordlab.errors import WordlabError

_PLAIN = re.compile(r"[\w.+-]*", re.ASCII)
_PATH_KEYS = {"run_dir", "init_from", "model.vectors", "data.train", "data.valid", "data.test", "data.analogies"}


def for_hydra(override: str, groups: Collection[str]) -> str:
    """Quotes file names that the grammar would refuse or misread, and lets any key be set without a `+`.

    Whether the key exists is checked later, where the right ones can be suggested.
    """
    key, equals, value = override.partition("=")
    if key.lstrip("+") in ("hydra.run.dir", "hydra.sweep.dir"):
        raise WordlabError(f"Set run_dir instead of {key}.")
    if key.startswith("~") or (equals and (key.lstrip("+") in groups or key.startswith(("hydra.", "hydra/")))):
        return override
    if not equals or not re.fullmatch(r"\+{0,2}[\w.]+", key, re.ASCII):
        raise WordlabError(f"'{override}' is not an override. Write KEY=VALUE, such as data.train=corpus.txt.")
    key = key.lstrip("+")
    if key in _PATH_KEYS and _PLAIN.fullmatch(value) and value != "null":  # 2024_01 is a name, not a number
        return f"++{key}={quoted(value) if value[:1].isdigit() else value}"
    return f"++{key}={_value(value)}"


def split_resume(overrides: Sequence[str]) -> tuple[Path | None, list[str]]:
    """The folder that `resume=` names, if any, and the other overrides."""
    named = [override.removeprefix("resume=") for override in overrides if override.startswith("resume=")]
    others = [override for override in overrides if not override.startswith("resume=")]
    return Path(named[-1]).expanduser() if named else None, others


def quoted(text: str) -> str:
    """A value that Hydra and OmegaConf read as exactly this text."""
    return QuotedString(escaped(text), Quote.single).with_quotes()


def escaped(text: str) -> str:
    """Text in which OmegaConf finds no interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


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
