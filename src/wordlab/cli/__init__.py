"""The command line: arguments in, tables out. Its modules import nothing heavy until a command runs."""

import atexit
import gc
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from wordlab.errors import Interrupted, WordlabError


def make_app() -> typer.Typer:
    """Gathers the `COMMANDS` of every module in this package, with training first."""
    app = typer.Typer(
        help="Train, score and compare word vectors, taggers, classifiers, language models and translators.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in sorted((module.name for module in pkgutil.iter_modules(__path__)), key=lambda name: name != "runs"):
        for command in getattr(import_module(f"{__name__}.{name}"), "COMMANDS", []):
            app.command(command.__name__.rstrip("_").replace("_", "-"))(command)
    return app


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
