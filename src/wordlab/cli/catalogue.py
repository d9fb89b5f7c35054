"""Commands that show what is registered."""

import inspect
import re
from typing import Any, Literal, get_args, get_origin

from wordlab.cli.tables import print_table
from wordlab.reports.text import setting


def list_() -> None:
    """List the models, built in and from plugins."""
    from wordlab.registry import registered

    models = sorted(registered("model").values(), key=lambda model: model.task)
    print_table(["Model", "Task", "About"], [(m.name, m.task, _about(m).partition("\n")[0]) for m in models])


def describe(model: str) -> None:
    """Show what a model is, and its settings with their defaults."""
    from wordlab.experiment.hints import find_model
    from wordlab.registry import lookup, settings_of

    cls = find_model(model)
    defaults = cls.all_defaults()
    print(f"{cls.name} ({cls.task})\n\n{_about(cls)}\n")
    rows = []
    for section, owner in [("model", cls), ("data", lookup("data", defaults.pop("data", "corpus")))]:
        meanings = _meanings(owner)
        for name, parameter in settings_of(owner).items():
            default = defaults.pop(f"{section}.{name}", parameter.default)
            choices = get_args(parameter.annotation) if get_origin(parameter.annotation) is Literal else ()
            meaning = f"{meanings.get(name, '')} {'|'.join(map(str, choices))}".strip()
            rows.append((f"{section}.{name}", _as_typed(default), meaning))
    if not cls.closed_form:  # the rest are about steps
        rows += [(key, _as_typed(value), "") for key, value in sorted(defaults.items())]
    print_table(["Setting", "Default", "Meaning"], rows)


def _about(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").partition("Args:")[0].strip()


def _meanings(cls: type) -> dict[str, str]:
    """The entries under "Args:" in the docstrings of a class and its bases."""
    sections = [inspect.cleandoc(base.__doc__ or "").partition("Args:")[2] for base in reversed(cls.__mro__)]
    entries = re.findall(r"^    (\w+): (.*(?:\n {5,}.*)*)", "\n".join(sections), re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}


def _as_typed(value: Any) -> str:
    if value is inspect.Parameter.empty:
        return "(required)"
    return setting(value)


COMMANDS = [list_, describe]
