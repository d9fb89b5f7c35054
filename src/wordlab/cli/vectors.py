"""Commands that query and export word vectors."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wordlab.cli.lines import EncodingOption, JsonOption, RunArgument, print_json
from wordlab.cli.tables import print_table
from wordlab.errors import WordlabError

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
    method: Annotated[Literal["3cosadd", "3cosmul"], typer.Option(help="How words are ranked.")] = "3cosadd",
    encoding: EncodingOption = "utf-8",
    json: JsonOption = False,
) -> None:
    """A is to B as C is to what?"""
    _print_ranking(
        _load(source, encoding).analogy(a, b, c, count, method), json, "cosine" if method == "3cosadd" else "score"
    )


def senses(
    source: RunArgument,
    word: str,
    sentence: Annotated[str | None, typer.Argument(help="A sentence that holds WORD.", show_default=False)] = None,
    count: CountOption = 8,
    json: JsonOption = False,
) -> None:
    """List the senses of WORD by their neighbours. With a SENTENCE, the sense that it means comes first."""
    vectors = _load(source, "utf-8")
    if not hasattr(vectors, "senses"):
        raise WordlabError(f"{source} has one vector for each word. Train model=multi_prototype to get senses.")
    weight = "share" if sentence is None else "chance"
    found = [
        (name, share, [near for near, _ in nearest]) for name, share, nearest in vectors.senses(word, sentence, count)
    ]
    if json:
        print_json([{"sense": name, weight: share, "neighbors": words} for name, share, words in found])
    else:
        print_table(["Sense", weight.title(), "Neighbours"], [(*row, " ".join(words)) for *row, words in found])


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


def _print_ranking(ranking: list[tuple[str, float]], json: bool, score: str = "cosine") -> None:
    if json:
        print_json([{"word": word, score: value} for word, value in ranking])
    else:
        print_table(["Word", score.title()], ranking)


COMMANDS = [neighbors, analogy, senses, export]
