"""A composed config, completed with defaults and checked, all before any data is read."""

import inspect
import logging
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import pydantic
import torch
from annotated_types import Lt
from omegaconf import MISSING, DictConfig, OmegaConf
from pytorch_lightning import Trainer

from wordlab.errors import WordlabError
from wordlab.experiment.checking import checked, checked_value, chosen, refuse_unknown
from wordlab.experiment.loggers import LOGGERS
from wordlab.experiment.overrides import resolved
from wordlab.experiment.schemas import GROUPS_A_MODEL_CHOOSES
from wordlab.registry import lookup, registered, settings_of
from wordlab.settings import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from wordlab.tasks.optimization import OPTIMIZERS, SCHEDULES, make_optimizer

log = logging.getLogger(__name__)

Config = dict[str, Any]
SECTIONS = ("model", "data", "optimizer", "schedule", "trainer", "logger")
_OURS_IN_TRAINER = {
    "callbacks",
    "default_root_dir",
    "logger",
    "num_sanity_val_steps",
    "plugins",
    "use_distributed_sampler",
}


class _TopLevel:
    def __init__(
        self,
        *,
        seed: Annotated[NonNegativeInt, Lt(2**32)] = 0,
        run_dir: str | None = None,
        threads: PositiveInt | None = None,
        patience: PositiveInt | None = None,
        checkpoint_minutes: NonNegativeFloat = 10.0,
        init_from: str | None = None,
    ) -> None: ...


def complete(composed: DictConfig) -> Config:
    """The whole config as plain dictionaries, with every value resolved and in range."""
    given: Any = _without_gaps(OmegaConf.to_container(composed))
    given.pop("hydra", None)
    refuse_unknown("", given, [*settings_of(_TopLevel), *SECTIONS, "experiment", "sweep"])
    for section in SECTIONS:
        if not isinstance(given.get(section), dict) or (section != "trainer" and "name" not in given[section]):
            raise WordlabError(f"The config has no complete '{section}' section. Choose one with {section}=NAME.")
    model = lookup("model", given["model"]["name"])
    owners = {
        "model": model,
        "data": _data_module(model, given["data"]["name"]),
        "schedule": chosen("schedule", given["schedule"]["name"], SCHEDULES),
        "logger": chosen("logger", given["logger"]["name"], LOGGERS),
    }
    _name_unused(given, model)
    _add_defaults(given, model, owners)
    config = resolved(given)
    valid = checked("", {key: config[key] for key in config if key not in SECTIONS}, _TopLevel)
    for section, owner in owners.items():
        valid[section] = {"name": config[section]["name"]} | checked(f"{section}.", settings(config, section), owner)
    valid |= {
        "optimizer": _checked_optimizer(config["optimizer"]),
        "trainer": _checked_trainer(config["trainer"]),
    }
    task = lookup("task", model.task)
    if task.headline and not task.monitor and (valid["patience"] or valid["schedule"]["name"] == "plateau"):
        raise WordlabError(f"The {task.name} task keeps its last weights, so it takes no patience or plateau schedule.")
    for section in ("model", "data"):
        owners[section].check_settings(settings(valid, section))
    return {key: valid[key] for key in [*settings_of(_TopLevel), *SECTIONS]}


def settings(config: Mapping[str, Any], section: str) -> dict[str, Any]:
    """A section as constructor arguments."""
    return {key: value for key, value in config[section].items() if key != "name"}


def _without_gaps(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_gaps(item) for key, item in value.items() if item != MISSING}


def _data_module(model: Any, name: str) -> Any:
    module, needed = lookup("data", name), lookup("task", model.task).data_type
    if not issubclass(module, needed):
        fitting = " or ".join(f"data={key}" for key, cls in registered("data").items() if issubclass(cls, needed))
        raise WordlabError(f"model={model.name} ({model.task}) cannot train on {name} data. Use {fitting}.")
    return module


def _name_unused(given: Config, model: Any) -> None:
    """Not an error, so that one sweep can hold models of several kinds."""
    stepping = [f"trainer.{key}" for key in ("max_epochs", "max_steps") if key in given["trainer"]]
    if given["optimizer"].get("lr", 1e-3) != 1e-3:  # a saved config holds torch's default
        stepping.append("optimizer.lr")
    if model.closed_form and stepping:
        log.warning(f"{model.name} is counted or solved, not trained by steps, so {stepping[0]} has no effect.")
    for key in ("analogies", "similarity"):
        if model.task != "embedding" and given["data"].get(key) not in (None, "sample"):
            log.warning(f"{model.name} gives no word vectors to score, so data.{key} has no effect.")


def _add_defaults(given: Config, model: Any, owners: Mapping[str, Any]) -> None:
    defaults = model.all_defaults()
    if given["trainer"].get("max_steps") or model.closed_form:  # or the run might end before the steps asked for
        defaults.pop("trainer.max_epochs", None)
    # A rate that suits one optimizer would be wrong for another.
    replaced = [key for key in ("optimizer", "schedule") if defaults.get(key) not in (None, given[key]["name"])]
    for key, value in defaults.items():
        section, _, name = key.rpartition(".")
        if key not in GROUPS_A_MODEL_CHOOSES and section not in replaced:
            (given[section] if section else given).setdefault(name, value)
    if rate := model.other_rates.get(given["optimizer"]["name"]):
        given["optimizer"].setdefault("lr", rate)
    for section, owner in [*owners.items(), ("", _TopLevel)]:
        for name, parameter in settings_of(owner).items():
            if parameter.default is not parameter.empty:
                (given[section] if section else given).setdefault(name, parameter.default)


def _checked_optimizer(config: Config) -> Config:
    parameters = dict(inspect.signature(chosen("optimizer", config["name"], OPTIMIZERS)).parameters)
    del parameters["params"]
    refuse_unknown("optimizer.", config, ["name", *parameters])
    config["lr"] = checked_value("optimizer.lr", config.get("lr", parameters["lr"].default), PositiveFloat)
    try:
        make_optimizer(torch.nn.Linear(1, 1, bias=False), config)
    except (ValueError, TypeError, RuntimeError) as error:
        raise WordlabError(f"optimizer: {error}.") from None
    return config


def _checked_trainer(config: Config) -> Config:
    parameters = inspect.signature(Trainer).parameters
    refuse_unknown("trainer.", config, [name for name in parameters if name not in _OURS_IN_TRAINER])
    for name, annotation in {
        "accumulate_grad_batches": PositiveInt,
        "check_val_every_n_epoch": PositiveInt | None,
        "gradient_clip_val": NonNegativeFloat | None,
        "log_every_n_steps": PositiveInt,
        "max_epochs": PositiveInt | None,
        "precision": Literal["auto", 32, "32-true", 64, "64-true", 16, "16-mixed", "bf16", "bf16-mixed"],
        "max_steps": PositiveInt,
        "max_time": Annotated[str, pydantic.Field(pattern=r"^\d+:\d+:\d+:\d+$")] | dict[str, int] | None,
        "strategy": Literal["auto", "ddp", "ddp_find_unused_parameters_true"],
    }.items():
        if name in config:
            config[name] = checked_value(f"trainer.{name}", config[name], annotation)
    return config
