"""The command line: arguments in, tables out. Its modules import nothing heavy until a command runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from wordlab.errors import Interrupted, WordlabError

GROUPS = {
    "Train and compare": ["runs", "reports"],
    "Use a trained model": ["tagging", "classification", "language_modeling", "gradient_flow", "translation"],
    "Use word vectors": ["vectors"],
    "Models and plugins": ["catalogue", "plugins"],
}
"""The headings of the help, and the modules whose `COMMANDS` stand under each."""


def make_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for heading, modules in GROUPS.items():
        for module in modules:
            for command in import_module(f"{__name__}.{module}").COMMANDS:
                # `--model cbow` goes on to the reader of overrides, which says how to write it.
                settings = {"ignore_unknown_options": "overrides" in command.__annotations__}
                name = command.__name__.rstrip("_").replace("_", "-")
                app.command(name, rich_help_panel=heading, context_settings=settings)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("wordlab", version("wordlab"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Train, score and compare word vectors, taggers, classifiers, language models and translators."""


def main(arguments: Sequence[str] | None = None) -> None:
    # Torch and Lightning bring a million objects, which the collector would walk again and again, and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as wordlab reads it, whatever the locale
    try:
        make_app()(arguments, prog_name="wordlab")
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        sys.exit(128 + stop.signal)
    except (WordlabError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
