"""What every model has in common. Nothing here imports Lightning, so that prediction starts quickly."""

import inspect
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, get_args

import torch
from torch import nn

from wordlab.errors import WordlabError
from wordlab.registry import settings_of
from wordlab.vectors import Vectors


class Part(Protocol):
    """An object that a model is built from and that is stored with it, such as a vocabulary."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


class Model(nn.Module):
    """The root of all models. Each task derives the interface for its own models from it.

    A model's positional constructor arguments are its parts: the data module's attributes of the same
    names. Its keyword-only arguments are its settings. A setting of type `Vectors` is a path in the
    config; the model receives the loaded vectors, which then count as a part.
    """

    plugin_kind: ClassVar[str] = "model"
    name: ClassVar[str]
    task: ClassVar[str]

    defaults: ClassVar[dict[str, Any]] = {}
    """Config values that come with the model, written like overrides. They add to those of its bases."""

    other_rates: ClassVar[dict[str, float]] = {"sgd": 0.1}
    """Learning rates for optimizers that the user may choose instead, where torch's own would not learn."""

    closed_form: ClassVar[bool] = False
    """Whether `learn` counts or solves without calling `fit`. Such a model uses one process."""
    grows: ClassVar[bool] = False
    """Whether new words may join the vocabulary when a run starts from this model."""
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that `wordlab evaluate` may change, because the trained weights do not depend on them."""

    parts: dict[str, Any]
    settings: dict[str, Any]

    @property
    def device(self) -> torch.device:
        """Where the model's inputs must be."""
        return next((tensor.device for tensor in chain(self.parameters(), self.buffers())), torch.device("cpu"))

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        """Raises WordlabError for settings that do not go together. Called before any data is read."""

    def learn(self, data: Any, fit: Callable[["Model", Any], None]) -> None:
        """Trains the model. One that is counted or solved does that here instead of calling `fit`.

        Args:
            data: The prepared data module.
            fit: Runs Lightning's training loop on a model and a data module. It may be called many times.
        """
        fit(self, data)

    def inherit(self, old: Self) -> None:
        """Starts from a trained model of the same class, for `init_from`."""
        try:
            self.load_state_dict(old.state_dict())
        except RuntimeError:
            raise WordlabError("init_from: the old weights do not fit these model settings.") from None

    def predictor(self) -> Any:
        """The object that `wordlab.load` returns."""
        raise NotImplementedError

    def stored_parts(self) -> dict[str, Any]:
        """The parts that are saved with the weights, and handed to the constructor on loading."""
        return self.parts

    @classmethod
    def build(cls, parts: Mapping[str, Any], settings: Mapping[str, Any]) -> Self:
        """Makes a model that remembers what it was made from, so that it can be saved."""
        model = cls(**{**settings, **parts})
        model.parts = dict(parts)
        model.settings = {key: value for key, value in settings.items() if key not in parts}
        return model

    @classmethod
    def data_parts(cls) -> dict[str, type[Part]]:
        """The name and class of each part that comes from the data module."""
        parameters = inspect.signature(cls, eval_str=True).parameters.values()
        return {p.name: p.annotation for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD}

    @classmethod
    def vector_settings(cls) -> list[str]:
        """The settings that name word vectors to start from."""
        types = {name: p.annotation for name, p in settings_of(cls).items()}
        return [name for name, kind in types.items() if Vectors in (kind, *get_args(kind))]

    @classmethod
    def all_defaults(cls) -> dict[str, Any]:
        """The `defaults` of the class and its bases. Choosing a new optimizer drops the old one's settings."""
        merged: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            own = vars(base).get("defaults", {})
            replaced = tuple(f"{key}." for key in own if key in merged and own[key] != merged[key])
            merged = {key: value for key, value in merged.items() if not key.startswith(replaced)} | own
        return merged
