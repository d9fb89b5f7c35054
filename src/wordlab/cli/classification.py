"""`wordlab classify`."""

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
    print_text,
)
from wordlab.text.files import STDIN

if TYPE_CHECKING:
    from wordlab.tasks.classification.predictor import Prediction


def classify(
    run: RunArgument,
    file: FileArgument = STDIN,
    top: Annotated[int, typer.Option(min=1, help="How many labels to print. JSON holds all.")] = 1,
    as_json: JsonOption = False,
    encoding: EncodingOption = "utf-8",
    device: DeviceOption = "cpu",
) -> None:
    """Give each line of text its likeliest label and that label's probability, or its number."""
    predictor = load_for("classify", run, device)
    shown = {name: " ".join(name.split()) for name in predictor.model.labels.names}

    def as_text(found: "Prediction") -> str:
        if not isinstance(found.label, str):
            return f"{found.label:.7g}"
        if top == 1:
            return f"{shown[found.label]}\t{found.probability:.4f}"
        return "\t".join(f"{shown[label]}\t{probability:.4f}" for label, probability in found.top(top))

    for lines in line_batches(file, encoding):
        answers = zip(map(str.strip, lines), predictor.classify(iter(lines)), strict=True)
        if as_json:
            for line, found in answers:
                label, probabilities = (found.label, found.probabilities) if line else (None, {})
                print_json({"label": label, "probabilities": probabilities})
        else:
            print_text("\n".join([as_text(found) if line else "" for line, found in answers]))


COMMANDS = [classify]
