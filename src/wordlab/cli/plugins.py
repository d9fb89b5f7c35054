"""The command that starts a plugin."""

import keyword
import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from wordlab.errors import WordlabError, suggest

TASKS = ("embedding", "tagging", "classification", "language_modeling", "translation")


def new_plugin(
    task: Annotated[str, typer.Argument(help=f"One of {', '.join(TASKS)}.", show_default=False)],
    name: Annotated[str, typer.Argument(help="What you will type after model=.", show_default=False)],
) -> None:
    """Write a small working model to ./wordlab_plugins, to be changed into your own."""
    from wordlab.registry import LOCAL_FOLDER, registered

    if task not in TASKS:
        raise WordlabError(f"There is no starter for a task called '{task}'. {suggest(task, TASKS)}")
    # Hydra would read the listed words as values.
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or name in ("null", "true", "false", "nan", "inf"):
        raise WordlabError(f"'{name}' will not do. Use a name of lower-case letters, digits and _, such as my_model.")
    path = Path(LOCAL_FOLDER, f"{name}.py")
    if path.exists():
        raise WordlabError(f"{path} exists, and is left as it is. Choose another name.")
    if name in registered("model"):
        raise WordlabError(f"There is already a model called '{name}'. Choose another name.")

    code = files("wordlab.starters").joinpath(f"{task}.py").read_text(encoding="utf-8")
    title = name.title().replace("_", "")
    if keyword.iskeyword(title) or re.search(rf"import .*\b{title}\b", code):
        title = f"My{title}"
    path.parent.mkdir(exist_ok=True)
    path.write_text(code.replace("MyModel", title).replace('"my_model"', f'"{name}"'), encoding="utf-8")
    print(f"Wrote {path}. Train it with\n\n    wordlab train model={name}")


COMMANDS = [new_plugin]
