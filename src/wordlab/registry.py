"""The names by which configs choose models, tasks and data modules, and the search for plugins."""

import importlib
import importlib.util
import inspect
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from wordlab.errors import WordlabError, suggest

log = logging.getLogger(__name__)
Plugin = TypeVar("Plugin", bound=type)

_classes: dict[str, dict[str, Any]] = defaultdict(dict)
_tried: set[str] = set()
_failures: dict[str, str] = {}


def register(name: str) -> Callable[[Plugin], Plugin]:
    """Makes a subclass of Model, Task or DataModule available to configs under `name`."""

    def add(cls: Any) -> Any:
        if not hasattr(cls, "plugin_kind"):
            raise WordlabError(f"{cls.__name__} must derive from a task's model class, Task or DataModule.")
        known = _classes[cls.plugin_kind].get(name)
        # A notebook cell that runs twice redefines its class; that is no clash.
        if known and (known.__module__, known.__qualname__) != (cls.__module__, cls.__qualname__):
            owner = getattr(sys.modules.get(known.__module__), "__file__", known.__module__)
            raise WordlabError(f"The {cls.plugin_kind} name '{name}' is already taken by {owner}.")
        cls.name = name
        _classes[cls.plugin_kind][name] = cls
        return cls

    return add


def lookup(kind: str, name: str) -> Any:
    """The class registered as `name`. Imports no more plugins than it takes to find it."""
    sources = _sources(kind, likely=name)
    while name not in _classes[kind] and (source := next(sources, None)):
        _load(*source)
    if name not in _classes[kind]:
        lines = [f"There is no {kind} called '{name}'. {suggest(name, _classes[kind])}", *_failures.values()]
        raise WordlabError("\n".join(lines))
    return _classes[kind][name]


def registered(kind: str) -> dict[str, Any]:
    """Every class of one kind ("model", "task" or "data"), by name."""
    for source in _sources(kind):
        _load(*source)
    return dict(sorted(_classes[kind].items()))


def settings_of(cls: type) -> dict[str, inspect.Parameter]:
    """The constructor's keyword-only arguments. With `**settings`, those of the base class count too."""
    settings: dict[str, inspect.Parameter] = {}
    for base in cls.__mro__:
        if "__init__" in vars(base):
            parameters = inspect.signature(vars(base)["__init__"], eval_str=True).parameters.values()
            settings |= {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY and p.name not in settings}
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
    return settings


def _sources(kind: str, likely: str = "") -> Iterator[tuple[str, Callable[[], object]]]:
    """Each place that may register something, with the call that imports it. Built-ins come first."""
    package, pattern = {
        "model": ("wordlab.plugins", "*/[!_]*.py"),
        "task": ("wordlab.tasks", "*/task.py"),
        "data": ("wordlab.data", "[!_]*.py"),
    }[kind]
    root = Path(importlib.import_module(package).__path__[0])
    for path in sorted(root.glob(pattern), key=lambda path: (path.stem != likely, path)):
        module = ".".join([package, *path.relative_to(root).with_suffix("").parts])
        yield str(path), partial(importlib.import_module, module)
    for entry in entry_points(group="wordlab.plugins"):
        yield entry.value, entry.load
    for place in ["wordlab_plugins", *filter(None, os.environ.get("WORDLAB_PLUGINS", "").split(os.pathsep))]:
        found = Path(place).resolve()
        for path in [found] if found.is_file() else sorted(found.glob("[!_.]*.py")):
            yield str(path), partial(_import_file, path)


def _import_file(path: Path) -> None:
    name = f"wordlab_plugins.{path.stem}"
    spec = importlib.util.spec_from_file_location(name + "_" * (name in sys.modules), path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def _load(source: str, load: Callable[[], object]) -> None:
    if source in _tried:
        return
    _tried.add(source)
    try:
        load()
    except Exception as error:  # one broken plugin must not take the other models with it
        _failures[source] = f"The plugin {source} failed to load: {type(error).__name__}: {error}"
        log.warning(_failures[source])
