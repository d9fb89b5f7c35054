"""The input and output of commands that answer line by line."""

import json
import os
import re
import select
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from wordlab.errors import WordlabError, printable
from wordlab.startup import keep_few_compiled_shapes
from wordlab.text.batching import in_batches
from wordlab.text.files import STDIN, read_lines

VERBS = ["tag", "classify", "score", "translate", "neighbors"]
_UNSAFE_IN_A_LINE = re.compile(r"[\x7f-\x9f\u2028\u2029]")


def _existing(file: str) -> str:
    if file != STDIN and not os.path.exists(file):  # noqa: PTH110, any length of name
        raise WordlabError(f"There is no file '{file}'. Text itself goes in by a pipe: echo TEXT | wordlab ...")
    return file


RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.", show_default=False)]
FileArgument = Annotated[
    str, typer.Argument(metavar="[FILE]", help="A text file, or - for standard input.", callback=_existing)
]
EncodingOption = Annotated[str, typer.Option(help="The input's encoding, if it has no byte order mark.")]
DeviceOption = Annotated[str, typer.Option(help="Where the model runs: cpu, gpu or cuda:N.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_for(verb: str, source: Path, device: str = "cpu") -> Any:
    """Loads a run, and makes sure that it is of a kind that can answer the command."""
    from wordlab.experiment.run_folder import load, read_card

    keep_few_compiled_shapes()
    task, predictor = read_card(source)["task"], load(source, device=device)
    if not hasattr(predictor, verb):
        instead = "".join(f" Try `wordlab {other}`." for other in VERBS if hasattr(predictor, other))
        raise WordlabError(f"{source} holds a model of another task, {task}, and cannot {verb}.{instead}")
    return predictor


def line_batches(file: str, encoding: str) -> Iterator[list[str]]:
    """The input's lines in batches, with the output flushed after each. No answer waits for a later line."""
    lines = read_lines(file, encoding)
    for first in lines:
        burst = chain([first], lines)
        for batch in in_batches(_until_a_pause(burst) if file == STDIN and not sys.stdin.seekable() else burst):
            yield batch
            sys.stdout.flush()


def _until_a_pause(lines: Iterator[str]) -> Iterator[str]:
    """Ends where the next line would have to be waited for: a person is typing, or a program is slow to write."""
    for line in lines:
        yield line
        # Windows can ask this only of a socket. There, a terminal always pauses, and a pipe never does.
        if not select.select([0], [], [], 0)[0] if os.name == "posix" else sys.stdin.isatty():
            return


def print_text(text: str) -> None:
    """A pipe gets the text as it is. A terminal gets none of the codes that it would act on."""
    print(printable(text) if sys.stdout.isatty() else text)


def print_json(content: object) -> None:
    """One line, even for a reader that takes U+2028 for a line end."""
    line = json.dumps(content, ensure_ascii=False)
    print(_UNSAFE_IN_A_LINE.sub(lambda match: f"\\u{ord(match[0]):04x}", line))
