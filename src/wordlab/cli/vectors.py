"""Commands that query and export word vectors."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wordlab.cli.lines import EncodingOption, JsonOption, print_json
from wordlab.cli.tables import print_table

SourceArgument = Annotated[Path, typer.Argument(help="A run folder, or a file of word vectors.", show_default=False)]
CountOption = Annotated[int, typer.Option("--count", "-n", min=1, help="How many words to list.")]


def neighbors(
    source: SourceArgument,
    word: str,
    count: CountOption = 10,
    encoding: EncodingOption = "utf-8",
    json: JsonOption = False,
) -> None:
    """List the words nearest to WORD."""
    _print_ranking(_load(source, encoding).neighbors(word, count), json)


def analogy(
    source: SourceArgument,
    a: str,
    b: str,
    c: str,
    count: CountOption = 10,
    encoding: EncodingOption = "utf-8",
    json: JsonOption = False,
) -> None:
    """A is to B as C is to what?"""
    _print_ranking(_load(source, encoding).analogy(a, b, c, count), json)


def export(
    source: SourceArgument,
    output: Annotated[Path, typer.Argument(help="The file to write; .gz, .bz2 and .xz are compressed.")],
    format: Annotated[
        Literal["word2vec", "word2vec-binary", "glove", "projector"] | None,
        typer.Option(help="Default: word2vec-binary for a .bin file, else word2vec. projector writes a folder."),
    ] = None,
    encoding: EncodingOption = "utf-8",
    force: Annotated[bool, typer.Option("--force", help="Replace OUTPUT if it exists.")] = False,
) -> None:
    """Write word vectors for other tools."""
    _load(source, encoding).export(output, format, overwrite=force)


def _load(source: Path, encoding: str) -> Any:
    from wordlab.experiment.run_folder import load_vectors

    return load_vectors(source, encoding)


def _print_ranking(ranking: list[tuple[str, float]], json: bool) -> None:
    if json:
        print_json([{"word": word, "cosine": cosine} for word, cosine in ranking])
    else:
        print_table(["Word", "Cosine"], ranking)


COMMANDS = [neighbors, analogy, export]
