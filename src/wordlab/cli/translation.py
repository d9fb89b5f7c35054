"""`wordlab translate`."""

from typing import Annotated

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
    print_text,
)
from wordlab.text.files import STDIN


def translate(
    run: RunArgument,
    file: FileArgument = STDIN,
    beam: Annotated[
        int | None, typer.Option(min=1, help="Hypotheses kept; 1 is greedy. Default: the run's model.beam.")
    ] = None,
    length_penalty: Annotated[
        float | None, typer.Option(min=0, help="Higher favours longer output. Default: the run's.")
    ] = None,
    n_best: Annotated[int, typer.Option(min=1, help="List this many translations; implies --json.")] = 1,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
    device: DeviceOption = "cpu",
) -> None:
    """Translate each line of a file."""
    from wordlab.nn.memory import keep_freed_memory

    translator = load_for("translate", run, device)
    keep_freed_memory()
    for lines in line_batches(file, encoding):
        for found in translator.n_best(lines, n_best, beam, length_penalty):
            if as_json or n_best > 1:
                print_json({"translation": found[0].text, "n_best": [each._asdict() for each in found]})
            else:
                print_text(found[0].text)


COMMANDS = [translate]
