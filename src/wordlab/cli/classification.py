"""`wordlab classify`."""

from heapq import nlargest
from operator import itemgetter
from typing import Annotated

import typer

from wordlab.cli.lines import (
    EncodingOption,
    FileArgument,
    JsonOption,
    RunArgument,
    line_batches,
    load_for,
    print_json,
)
from wordlab.text.files import STDIN


def classify(
    run: RunArgument,
    file: FileArgument = STDIN,
    top: Annotated[int, typer.Option(min=1, help="How many labels to print. JSON holds all.")] = 1,
    as_json: JsonOption = False,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Give each line of text its likeliest label and that label's probability, or its number."""
    predictor = load_for("classify", run)
    for lines in line_batches(file, encoding):
        for line, found in zip(lines, predictor.classify(lines), strict=True):
            if as_json:
                print_json(vars(found) if line.strip() else {"label": None, "probabilities": {}})
            elif not line.strip():
                print()
            elif found.probabilities:
                best = nlargest(top, found.probabilities.items(), key=itemgetter(1))
                print("\t".join(f"{' '.join(label.split())}\t{probability:.4f}" for label, probability in best))
            else:
                print(f"{found.label:.7g}")


COMMANDS = [classify]
