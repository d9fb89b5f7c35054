"""`wordlab score` and `generate`."""

from typing import Annotated, Any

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
from wordlab.reports.text import finite
from wordlab.text.files import STDIN


def score(
    run: RunArgument,
    file: FileArgument = STDIN,
    as_json: JsonOption = False,
    cache: Annotated[int | None, typer.Option(help="Mix in a neural cache of this many tokens.")] = None,
    encoding: EncodingOption = "utf-8",
    device: DeviceOption = "cpu",
) -> None:
    """Print each line's log-probability, perplexity and text; with --json, each word's surprisal too."""
    from wordlab.nn.memory import keep_freed_memory

    keep_freed_memory()
    predictor = load_for("score", run, device)
    if cache is not None:
        predictor.use_cache(cache)
    for lines in line_batches(file, encoding):
        for line, scored in zip(lines, predictor.score(lines), strict=True):
            if as_json:
                print_json({name: _for_json(value) for name, value in vars(scored).items()})
            elif words := line.split():
                print_text(f"{scored.log_probability:.4f}\t{scored.perplexity:.2f}\t{' '.join(words)}")
            else:
                print()


def generate(
    run: RunArgument,
    prompt: Annotated[str, typer.Option(help="The start of the text.")] = "",
    length: Annotated[int, typer.Option(help="How many tokens to add.")] = 50,
    temperature: Annotated[float, typer.Option(help="Below 1 is safer; 0 takes the likeliest word.")] = 1.0,
    top_k: Annotated[int | None, typer.Option(help="Draw only from this many likeliest words.")] = None,
    top_p: Annotated[float, typer.Option(help="Draw only from the likeliest words with this share.")] = 1.0,
    seed: Annotated[int | None, typer.Option(help="Makes the text repeatable.")] = None,
    device: DeviceOption = "cpu",
) -> None:
    """Write text with a language model."""
    predictor = load_for("generate", run, device)
    print_text(predictor.generate(prompt, length, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed))


def _for_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_for_json, value))
    return finite(round(value, 6)) if isinstance(value, float) else value


COMMANDS = [score, generate]
