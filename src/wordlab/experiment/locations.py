"""The files that a config names."""

import glob
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.registry import lookup, settings_of
from wordlab.settings import Source
from wordlab.text.records import find_sources, is_hub


def locate_files(config: dict[str, Any]) -> None:
    """Makes sure that the files exist, and makes their paths hold from any folder."""
    model, data = lookup("model", config["model"]["name"]), lookup("data", config["data"]["name"])
    if config["init_from"]:
        config["init_from"] = str(Path(config["init_from"]).expanduser().absolute())
    keys = [("model", name) for name in model.vector_settings()]
    keys += [("data", name) for name, parameter in settings_of(data).items() if parameter.annotation == Source]
    for section, name in keys:
        if config[section][name] is not None and config[section][name] not in data.built_in.get(name, ()):
            try:
                config[section][name] = _absolute(config[section][name])
            except WordlabError as error:
                raise WordlabError(f"{section}.{name}: {error}") from None
    _refuse_leak(config["data"])


def _absolute(source: str | list[str]) -> Any:
    if not source:  # such as a shell variable that was never set
        raise WordlabError("the value is empty.")
    if isinstance(source, list):
        return [_absolute(item) for item in source]
    if is_hub(source):
        return source
    if pipes := [path for path in find_sources(source) if not Path(path).is_file()]:
        raise WordlabError(f"{pipes[0]} is not a regular file. Data is read more than once, so save it first.")
    path = Path(source).expanduser()
    return str(path.absolute() if path.exists() else glob.escape(str(Path.cwd())) / path)


def _refuse_leak(data: dict[str, Any]) -> None:
    """Naming one file for two splits is a choice. A folder or glob that happens to hold it is a leak."""
    train = data["train"] if isinstance(data["train"], list) else [data["train"]]
    gathered = [item for item in train if item and not is_hub(item) and not Path(item).is_file()]
    trained_on = {Path(path).resolve() for path in find_sources(gathered)}
    for split in ("valid", "test"):
        for path in find_sources(data[split] or []):
            if Path(path).resolve() in trained_on and data[split] != data["train"]:
                raise WordlabError(f"data.train takes in {path}, which is data.{split}. Move it, or narrow data.train.")
