"""`wordlab tag`."""

import sys
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

import typer

from wordlab.cli.lines import (
    DeviceOption,
    EncodingOption,
    FileArgument,
    JsonOption,
    RunArgument,
    line_batches,
    load_for,
    print_json,
)
from wordlab.errors import printable
from wordlab.text.files import STDIN

if TYPE_CHECKING:
    from wordlab.tasks.tagging.predictor import TaggedText

COLOURS = ["cyan", "green", "yellow", "magenta", "blue", "red"]


def tag(
    run: RunArgument,
    file: FileArgument = STDIN,
    pretokenized: Annotated[bool, typer.Option("--pretokenized", help="Split on white space only.")] = False,
    as_json: JsonOption = False,
    encoding: EncodingOption = "utf-8",
    device: DeviceOption = "cpu",
) -> None:
    """Tag each line of text: highlighted on a terminal, as CoNLL columns in a pipe."""
    predictor = load_for("tag", run, device)
    tags = predictor.model.tags
    colours = dict(zip(tags.kinds, cycle(COLOURS), strict=False))
    on_terminal = sys.stdout.isatty()
    for lines in line_batches(file, encoding):
        answers = predictor.tag(lines, pretokenized)
        if as_json:
            for tagged in answers:
                print_json(vars(tagged) | {"entities": list(map(vars, tagged.entities))})
        elif on_terminal:
            for line, tagged in zip(lines, answers, strict=True):
                print(_highlight(printable(line), tagged, colours, tags.entities))
        else:
            print("\n".join("".join(map("{}\t{}\n".format, tagged.tokens, tagged.tags)) for tagged in answers))


def _highlight(line: str, tagged: "TaggedText", colours: dict[str, str], entities: bool) -> str:
    """The line as it was written, with each entity (or each token, for plain tags) coloured and named."""
    marks = [((entity.start, entity.end), entity.type) for entity in tagged.entities]
    pieces, done = [], 0
    for (start, end), kind in marks if entities else zip(tagged.offsets, tagged.tags, strict=True):
        words = typer.style(line[start:end], fg=colours[kind], bold=True)
        pieces += [line[done:start], words, typer.style(f"/{printable(kind)}", fg=colours[kind], dim=True)]
        done = end
    return "".join([*pieces, line[done:]])


COMMANDS = [tag]
