"""Settings, checked against the types of a constructor's arguments."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin

import pydantic

from wordlab.errors import WordlabError, suggest
from wordlab.experiment.hints import unknown_choice, unknown_setting
from wordlab.registry import settings_of


def chosen(group: str, name: str, choices: Mapping[str, Any]) -> Any:
    if name not in choices:
        raise unknown_choice(group, str(name), choices)
    return choices[name]


def refuse_unknown(prefix: str, given: Iterable[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            raise unknown_setting(f"{prefix}{key}", known)


def checked(prefix: str, given: Mapping[str, Any], owner: Any) -> dict[str, Any]:
    parameters = settings_of(owner)
    refuse_unknown(prefix, given, parameters)
    paths = owner.vector_settings() if hasattr(owner, "vector_settings") else []
    if missing := [name for name in parameters if name not in given]:
        raise WordlabError(f"{prefix}{missing[0]} has no default, so it must be set.")
    return {
        name: checked_value(prefix + name, given[name], str | None if name in paths else parameter.annotation)
        for name, parameter in parameters.items()
    }


@cache
def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    config = pydantic.ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    return pydantic.TypeAdapter(Any if annotation is inspect.Parameter.empty else annotation, config=config)


def checked_value(key: str, value: Any, annotation: Any) -> Any:
    try:
        return _adapter(annotation).validate_python(value)
    except pydantic.ValidationError as error:
        options = [annotation, *get_args(annotation)]
        if choices := [str(c) for option in options if get_origin(option) is Literal for c in get_args(option)]:
            raise WordlabError(f"{key} cannot be '{value}'. {suggest(str(value), choices)}") from None
        raise WordlabError(f"{key} cannot be {value}. {error.errors()[0]['msg'].replace('Input', 'It')}.") from None
