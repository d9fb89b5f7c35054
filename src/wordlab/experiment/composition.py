"""Composing a config from files and overrides, with Hydra."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from wordlab.errors import WordlabError
from wordlab.experiment.base_config import inherited, store_base
from wordlab.experiment.hints import unknown_choice, unknown_setting
from wordlab.experiment.overrides import for_hydra
from wordlab.experiment.schemas import store_plugins
from wordlab.experiment.user_files import UserFolder, as_layer, read_yaml
from wordlab.reports.runs import read_settings


@dataclasses.dataclass(frozen=True)
class ConfigSource:
    """Where configs come from, besides the built-in ones.

    Args:
        folder: A folder of the user's own YAML files, laid out like conf/.
        name: A file to start from, such as a run's config.yaml. A relative name is taken from that folder.
        model: The model that this file is known to choose.
    """

    folder: str | Path | None = None
    name: str | None = None
    model: str | None = None

    @classmethod
    def of_run(cls, folder: Path) -> Self:
        """A run's own config. One that was cut short is refused, since its gaps would be filled with defaults."""
        return cls(folder, "config", read_settings(folder)["model"])

    @property
    def file(self) -> Path | None:
        if not self.name:
            return None
        path = Path(self.folder or ".", self.name)
        if path.suffix not in (".yaml", ".yml"):
            path = path.with_name(f"{path.name}.yaml")
        if not path.is_file():
            raise WordlabError(f"{path}: no such config file.")
        return path

    @property
    def primary(self) -> str:
        """A file with a defaults list of its own stands in for conf/config.yaml. Any other is laid over that."""
        if not self.file or "defaults" not in read_yaml(self.file):
            return "config"
        if self.file.parent.resolve() != Path(self.folder or ".").resolve():
            raise WordlabError(f"{self.file} has a defaults list, so it must lie in the config folder, {self.folder}.")
        return self.file.name


@contextmanager
def hydra_session(source: ConfigSource, only_model: str | None = None) -> Iterator[Hydra]:
    """A Hydra of our own, with its faults turned into short messages. The caller's Hydra is put back after."""
    store_plugins(only_model)
    version.setbase("1.3")
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield Hydra.create_main_hydra2("wordlab", _search_path(source))
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
        raise _explained(error) from None
    finally:
        GlobalHydra.instance().hydra = callers


def _search_path(source: ConfigSource) -> ConfigSearchPath:
    search_path = create_config_search_path("pkg://wordlab.conf")
    if source.folder:
        if not Path(source.folder).is_dir():
            raise WordlabError(f"{source.folder}: no such config folder.")
        # The user's files win over ours of the same name, but a stray config.yaml must not.
        stray = source.primary == "config" and Path(source.folder, "config.yaml").exists()
        add = search_path.append if stray else search_path.prepend
        SourcesRegistry.instance().register(UserFolder)
        add("user", f"{UserFolder.scheme()}://{Path(source.folder).resolve()}", anchor=SearchPathQuery(provider="main"))
    return search_path


def hydra_overrides(hydra: Hydra, overrides: Sequence[str], source: ConfigSource) -> list[str]:
    """The overrides in Hydra's grammar, after one that selects the settings to start from, if there are any."""
    groups = {*hydra.config_loader.list_groups(""), "experiment"} - {"hydra"}
    overrides = [for_hydra(override, groups) for override in overrides]
    if source.primary != "config":
        return overrides
    typed = {key: value for key, _, value in (override.lstrip("+~").partition("=") for override in overrides)}
    base = read_yaml(source.file) if source.file else {}
    if {"init_from", "experiment"} & typed.keys() or base.get("init_from"):
        # A file's settings cannot be checked before it is known which model it inherits.
        choices = {"defaults": as_layer(base)["defaults"], "init_from": base.get("init_from")}
        known = choices if "init_from" in typed or choices["init_from"] else base
        config = hydra.compose_config("config", [store_base(hydra, known, typed), *overrides], RunMode.MULTIRUN)
        if old := config.get("init_from"):
            own_data = config.data.get("train") or as_layer(base).get("data", {}).get("train")
            new_data = bool({"data", "data.train"} & typed.keys() or own_data)
            base = inherited(Path(str(old)).expanduser(), base, new_data)
        elif "," in typed.get("init_from", ""):
            raise WordlabError("init_from names one run, whose settings all jobs take. Run a command for each.")
    return [store_base(hydra, base, typed), *overrides] if base else overrides


def compose(overrides: Sequence[str], source: ConfigSource) -> DictConfig:
    """What the config files and the overrides say, with gaps where the model's defaults will go."""
    if launcher := next((override for override in overrides if override.startswith(("hydra/", "hydra.l"))), None):
        raise WordlabError(f"{launcher} is for sweeps, which need -m.")
    named = [override.removeprefix("model=") for override in overrides if override.startswith("model=")]
    only_model = named[-1] if named and not source.folder else source.model  # a user's files may bring in others
    with hydra_session(source, only_model) as hydra:
        return hydra.compose_config(source.primary, hydra_overrides(hydra, overrides, source), RunMode.RUN)


def _explained(error: BaseException) -> WordlabError:
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.partition("/")
        if group == "hydra":
            group, _, choice = error.missing_cfg_file.rpartition("/")
        return unknown_choice(group, choice, error.options)
    cause: Any = error if isinstance(error, OmegaConfBaseException) else error.__cause__ or error.__context__
    if isinstance(cause, OmegaConfBaseException) and cause.full_key:
        if isinstance(cause, KeyError) and dataclasses.is_dataclass(cause.object_type):
            known = [field.name for field in dataclasses.fields(cause.object_type) if field.name != "name"]
            return unknown_setting(cause.full_key, known)
        return WordlabError(f"{cause.full_key}: {str(cause).splitlines()[0]}.")
    if several := re.match(r"(?:Ambiguous value for argument|Sweep parameters) '\+*([^=]+)=(.*)'", str(error)):
        key, values = several.groups()
        together = f" To use them together, write '{key}=[{values}]'." if key.startswith("data.") else ""
        return WordlabError(
            f"{key}={values} gives several values. A run for each is a sweep, which needs -m.{together}"
        )
    return WordlabError("\n".join(str(error).split("\n\nConfig search path")[0].splitlines()[:6]))
