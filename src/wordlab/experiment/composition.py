"""Hydra, set up with a typed config for every registered model and data module."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import MISSING, DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from wordlab.errors import WordlabError, suggest
from wordlab.experiment.base_config import inherited, read_yaml, store_base
from wordlab.experiment.overrides import for_hydra
from wordlab.registry import dropped_on_error, lookup, registered, settings_of

GROUPS_A_MODEL_CHOOSES = ("data", "optimizer", "schedule")


@dataclasses.dataclass(frozen=True)
class ConfigSource:
    """Where configs come from, besides the built-in ones.

    Args:
        folder: A folder of the user's own YAML files, laid out like conf/.
        name: A file in that folder to start from, such as a run's config.yaml.
    """

    folder: str | Path | None = None
    name: str | None = None

    @property
    def file(self) -> Path | None:
        if not self.name:
            return None
        path = Path(self.folder or ".", self.name)
        if not (path := path if path.suffix in (".yaml", ".yml") else path.with_name(f"{path.name}.yaml")).is_file():
            raise WordlabError(f"{path}: no such config file.")
        return path

    @property
    def primary(self) -> str:
        """A file with a defaults list of its own stands in for conf/config.yaml. Any other is laid over that."""
        return self.file.name if self.file and "defaults" in read_yaml(self.file) else "config"


@contextmanager
def hydra_session(source: ConfigSource) -> Iterator[Hydra]:
    """A Hydra of our own, with its faults turned into short messages. The caller's Hydra is put back after."""
    _store_plugins()
    version.setbase("1.3")
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield Hydra.create_main_hydra2("wordlab", _search_path(source))
    except (HydraException, OmegaConfBaseException, YAMLError, UnicodeError) as error:
        raise WordlabError(_explain(error)) from None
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
        add("user", f"file://{Path(source.folder).resolve()}", anchor=SearchPathQuery(provider="main"))
    return search_path


def hydra_overrides(hydra: Hydra, overrides: Sequence[str], source: ConfigSource) -> list[str]:
    """The overrides in Hydra's grammar, after one that selects the settings to start from, if there are any."""
    groups = {*hydra.config_loader.list_groups(""), "experiment"} - {"hydra"}
    overrides = [for_hydra(override, groups) for override in overrides]
    keys = [override.lstrip("+~").partition("=")[0] for override in overrides]
    if source.primary != "config":
        return overrides
    base = read_yaml(source.file) if source.file else {}
    prefix = [store_base(hydra, base, keys)] if base else []
    if "init_from" in keys or "experiment" in keys or base.get("init_from"):
        config = hydra.compose_config("config", [*prefix, *overrides], RunMode.MULTIRUN)
        if old := config.get("init_from"):
            new_data = bool({"data", "data.train"} & set(keys) or config.data.get("train"))
            base = inherited(Path(str(old)).expanduser(), new_data) | base
            prefix = [store_base(hydra, base, keys)]
    return [*prefix, *overrides]


def compose(overrides: Sequence[str], source: ConfigSource) -> DictConfig:
    """What the config files and the overrides say, with gaps where the model's defaults will go."""
    if launcher := next((override for override in overrides if override.startswith(("hydra/", "hydra.l"))), None):
        raise WordlabError(f"{launcher} is for sweeps, which need -m.")
    with hydra_session(source) as hydra:
        return hydra.compose_config(source.primary, hydra_overrides(hydra, overrides, source), RunMode.RUN)


def _store_plugins() -> None:
    store = ConfigStore.instance()
    for name, module in registered("data").items():
        with dropped_on_error(module):
            # Left open, so that the model's defaults can be told from the user's choices.
            store.store(name, _schema(module, with_defaults=False), group="data")
    for name, model in registered("model").items():
        with dropped_on_error(model):
            defaults = model.all_defaults()
            choices = [{f"override /{key}": defaults[key]} for key in GROUPS_A_MODEL_CHOOSES if key in defaults]
            node = {"defaults": ["_self_", *choices], "model": _schema(model, with_defaults=True)}
            store.store(name, node, group="model", package="_global_")


def _schema(plugin: Any, with_defaults: bool) -> type:
    """The dataclass that Hydra checks a plugin's settings against."""
    fields: list[Any] = [("name", str, plugin.name)]
    for name, parameter in settings_of(plugin).items():
        default = parameter.default if with_defaults and parameter.default is not parameter.empty else MISSING
        factory = dataclasses.field(default_factory=lambda default=default: default)  # type: ignore[misc]
        fields.append((name, _widened(parameter.annotation), factory))
    return dataclasses.make_dataclass(f"{plugin.plugin_kind}:{plugin.name}", fields)


def _widened(annotation: Any) -> Any:
    """The nearest type that OmegaConf knows. Choices and ranges are left to `validation`."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _widened(args[0])
    if origin is Literal and len(kinds := set(map(type, args))) == 1:
        return kinds.pop()
    if origin in (Union, UnionType) and len(args) == 2 and NoneType in args:
        inner = _widened(args[args[0] is NoneType])
        return Any if inner is Any else inner | None
    return annotation if annotation in (bool, int, float, str) else Any


def _explain(error: BaseException) -> str:
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        if group == "model":
            lookup("model", choice)  # its message also names plugins that failed to load
        return f"There is no {group or 'config'} called '{choice}'. {suggest(choice, error.options)}"
    cause: Any = error if isinstance(error, OmegaConfBaseException) else error.__cause__ or error.__context__
    if isinstance(cause, OmegaConfBaseException) and cause.full_key:
        if isinstance(cause, KeyError) and dataclasses.is_dataclass(cause.object_type):
            known = [field.name for field in dataclasses.fields(cause.object_type)]
            return f"There is no setting {cause.full_key}. {suggest(str(cause.key), known)}"
        return f"{cause.full_key}: {str(cause).splitlines()[0]}."
    if "Ambiguous value" in str(error) or "Sweep parameters" in str(error):
        return f"{str(error).splitlines()[0]}: several values make a sweep, which needs -m. A list goes in brackets."
    return "\n".join(str(error).split("\n\nConfig search path")[0].splitlines()[:6])
