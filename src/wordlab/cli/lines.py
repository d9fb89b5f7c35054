"""The input and output of commands that answer line by line."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from wordlab.errors import WordlabError
from wordlab.text.files import STDIN, read_lines

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.", show_default=False)]
FileArgument = Annotated[str, typer.Argument(metavar="[FILE]", help="A text file, or - for standard input.")]
EncodingOption = Annotated[str, typer.Option(help="The input's encoding, if it has no byte order mark.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_for(verb: str, source: Path) -> Any:
    """Loads a run, and makes sure that it is of a kind that can answer the command."""
    import wordlab

    predictor = wordlab.load(source)
    if not hasattr(predictor, verb):
        raise WordlabError(f"{source} holds a model of another task, which cannot answer `wordlab {verb}`.")
    return predictor


def line_batches(file: str, encoding: str, size: int = 2048) -> Iterator[list[str]]:
    """The input's lines in batches, with the output flushed after each. A person typing is answered at once."""
    if file == STDIN and sys.stdin.isatty():
        size = 1
    lines = read_lines(file, encoding, newline="\n")
    while batch := list(islice(lines, size)):
        yield batch
        sys.stdout.flush()


def print_json(content: object) -> None:
    print(json.dumps(content, ensure_ascii=False))
