"""A typed Hydra config for every registered model and data module, made from its constructor."""

import dataclasses
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from wordlab.registry import dropped_on_error, registered, settings_of

GROUPS_A_MODEL_CHOOSES = ("data", "optimizer", "schedule")


def store_plugins(only_model: str | None) -> None:
    """If it is known which model will be chosen, the other built-in ones and their libraries are not imported."""
    models = registered("model", only_model)
    store = ConfigStore.instance()
    for name, module in registered("data").items():
        with dropped_on_error(module):
            # Left open, so that the model's defaults can be told from the user's choices.
            store.store(name, _schema(module, with_defaults=False), group="data")
    for name, model in (models if only_model in models else registered("model")).items():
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
    """The nearest type that OmegaConf knows. Choices and ranges are left to `checking`."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _widened(args[0])
    if origin is Literal and len(kinds := set(map(type, args))) == 1:
        return kinds.pop()
    if origin in (Union, UnionType) and len(args) == 2 and NoneType in args:
        (inner,) = (_widened(arg) for arg in args if arg is not NoneType)
        return Any if inner is Any else inner | None
    return annotation if annotation in (bool, int, float, str) else Any
