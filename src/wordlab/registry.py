"""The names by which configs choose models, tasks and data modules, and the search for plugins."""

import hashlib
import importlib
import importlib.util
import inspect
import logging
import os
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from wordlab.errors import WordlabError, suggest
from wordlab.startup import import_lightning

log = logging.getLogger(__name__)
Plugin = TypeVar("Plugin", bound=type)
Source = tuple[str, Callable[[], object]]
"""A place that may register something, and the call that imports it."""

LOCAL_FOLDER = "wordlab_plugins"

_claims: dict[tuple[str, str], list[Any]] = defaultdict(list)
"""The classes that want each kind and name. More than one is a clash."""
_tried: dict[str, float] = {}
_failures: dict[str, str] = {}
_loading: list[str] = []


def register(name: str) -> Callable[[Plugin], Plugin]:
    """Makes a subclass of Model, Task or DataModule available to configs under `name`."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise WordlabError('A plugin needs a name of letters, digits and underscores, as in @register("my_model").')

    def add(cls: Any) -> Any:
        if not hasattr(cls, "plugin_kind") or (cls.plugin_kind == "model" and not hasattr(cls, "task")):
            raise WordlabError(f"{cls.__name__} must derive from a task's model class, Task or DataModule.")
        if cls.plugin_kind == "model":
            _check_parts(cls)
        # A notebook cell that runs twice redefines its class, and so does a file imported under two names.
        claims = [*(known for known in _claims[cls.plugin_kind, name] if _home(known) != _home(cls)), cls]
        cls.name = name
        if len(claims) > 1:
            if not _loading:
                raise WordlabError(_clash(claims))
            log.warning(_clash(claims))  # The file's other classes stay usable, and `lookup` refuses this name.
        _claims[cls.plugin_kind, name] = claims
        return cls

    return add


def lookup(kind: str, name: str) -> Any:
    """The class registered as `name`. A built-in one is found without running any outside plugin."""
    for source in _built_in(kind, name):
        _load(*source)
    if not _claims[kind, name]:
        known = registered(kind)
        if name not in known:
            lines = [f"There is no {kind} called '{name}'. {suggest(name, known)}", *_failures.values()]
            raise WordlabError("\n".join(lines))
    if len(_claims[kind, name]) > 1:
        raise WordlabError(_clash(_claims[kind, name]))
    return _claims[kind, name][0]


def registered(kind: str, needed: str | None = None) -> dict[str, Any]:
    """Every class of one kind ("model", "task" or "data"), by name.

    If only one name is `needed`, built-in files that register other names are left unimported.
    """
    for source in [*_built_in(kind, needed), *_outside()]:
        _load(*source)
    return {name: claims[0] for (of, name), claims in sorted(_claims.items()) if of == kind and claims}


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


@contextmanager
def dropped_on_error(cls: Any) -> Iterator[None]:
    """For work done on every registered class: one that it fails on is named and left out, and the rest go on."""
    try:
        yield
    except Exception as error:
        _claims[cls.plugin_kind, cls.name].remove(cls)
        file, name = _home(cls)
        _fail(file, f"{name}: {str(error).partition(chr(10))[0]}")


def _check_parts(cls: type) -> None:
    """A part with no type would train and save, and then never load."""
    for parameter in inspect.signature(cls).parameters.values():
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.annotation is parameter.empty:
            raise WordlabError(
                f"`{parameter.name}` of {cls.__name__} needs a type, as in `vocab: Vocabulary`. "
                "If it is a setting, put it after a `*`."
            )


def _built_in(kind: str, name: str | None = None) -> Iterator[Source]:
    """The built-in files that register something of one kind, or this name. The others need not be imported."""
    package, pattern = {
        "model": ("wordlab.plugins", "*/[!_]*.py"),
        "task": ("wordlab.tasks", "*/task.py"),
        "data": ("wordlab.data", "[!_]*.py"),
    }[kind]
    if kind != "model":
        import_lightning()
    root = Path(importlib.import_module(package).__path__[0])
    for path in sorted(root.glob(pattern)):
        if (f'@register("{name}")' if name else "@register(") in path.read_text(encoding="utf-8"):
            module = ".".join([package, *path.relative_to(root).with_suffix("").parts])
            yield str(path), partial(importlib.import_module, module)


def _outside() -> Iterator[Source]:
    for entry in entry_points(group="wordlab.plugins"):
        yield f"{entry.value} of the package {entry.dist and entry.dist.name}", entry.load
    named = [Path(place).expanduser() for place in os.environ.get("WORDLAB_PLUGINS", "").split(os.pathsep) if place]
    for place in [Path(LOCAL_FOLDER)] * Path(LOCAL_FOLDER).is_dir() + named:
        for path in sorted(place.glob("[!_.]*.py")) if place.is_dir() else [place]:
            yield str(path.resolve()), partial(_import_file, path.resolve())


def _import_file(path: Path) -> None:
    """Each folder becomes a package of its own, so its files can import each other with `from . import`."""
    package = f"{LOCAL_FOLDER}_{hashlib.sha256(bytes(path.parent)).hexdigest()[:8]}"
    if package not in sys.modules:
        sys.modules[package] = importlib.util.module_from_spec(ModuleSpec(package, None, is_package=True))
        sys.modules[package].__path__ = [str(path.parent)]
    spec = importlib.util.spec_from_file_location(f"{package}.{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("it is neither a folder nor a Python file")
    if spec.name not in sys.modules or str(path) in _failures:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[spec.name])
        except BaseException:
            del sys.modules[spec.name]
            raise


def _load(source: str, load: Callable[[], object]) -> None:
    # A broken file is tried again once it has been edited, so that a notebook need not be restarted.
    edited = Path(source).stat().st_mtime if Path(source).is_file() else 0
    if source in _tried and (source not in _failures or _tried[source] == edited):
        return
    _tried[source] = edited
    before = {cls for claims in _claims.values() for cls in claims}
    _loading.append(source)
    try:
        load()
        _failures.pop(source, None)
    except (Exception, SystemExit) as error:  # one broken plugin must not take the other models with it
        _fail(source, f"{type(error).__name__}: {error}{_place(error, source)}")
    finally:
        _loading.pop()
    for cls in {cls for claims in _claims.values() for cls in claims} - before:
        if cls.__module__ not in sys.modules:  # its file failed further down
            _claims[cls.plugin_kind, cls.name].remove(cls)
            continue
        with dropped_on_error(cls):
            settings_of(cls)


def _fail(source: str, cause: str) -> None:
    _failures[source] = f"The plugin {source} failed to load: {cause}"
    log.warning(_failures[source])


def _place(error: BaseException, source: str) -> str:
    """The line of the plugin's own code at which it failed. A SyntaxError says that by itself."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    if not frames:
        return ""
    return f" ({'' if frames[0].filename == source else f'{frames[0].filename}, '}line {frames[0].lineno})"


def _home(cls: type) -> tuple[str, str]:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return str(Path(file).resolve()) if file else cls.__module__, cls.__qualname__


def _clash(claims: list[Any]) -> str:
    first, *others = (f"{name} in {file}" for file, name in map(_home, claims))
    kind, name = claims[0].plugin_kind, claims[0].name
    return f"The {kind} name '{name}' of {' and of '.join(others)} is already taken by {first}. Rename one of them."
