"""Commands that compare runs and report on them."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from wordlab.cli.lines import JsonOption
from wordlab.cli.tables import print_table

Sources = Annotated[
    list[Path], typer.Argument(metavar="RUN_OR_SWEEP...", help="Folders of runs or of sweeps.", show_default=False)
]


def compare(
    sources: Sources,
    score: Annotated[list[str] | None, typer.Option(help="A score to show, such as valid/f1. May be repeated.")] = None,
    against: Annotated[Path | None, typer.Option(help="The run to test the others against. Default: the best.")] = None,
    format: Annotated[Literal["table", "csv", "markdown", "json"], typer.Option(help="How to print it.")] = "table",
    json: JsonOption = False,
) -> None:
    """Compare runs: the settings that differ, scores over seeds, and a paired bootstrap test."""
    from wordlab.reports import comparison, formats

    found = comparison.compare(*sources, scores=score or (), against=against)
    if json or format == "json":
        print(found.to_json(), end="")
    elif format == "markdown":
        print(found.to_markdown(), end="")
    elif format == "csv":
        print(found.to_csv(), end="")
        for warning in found.warnings:
            print(warning, file=sys.stderr)
    else:
        for columns, rows in (formats.score_table(found), formats.bootstrap_table(found)):
            if rows:
                print_table(columns, rows)
                print()
        for line in filter(None, [formats.explanation(found), *formats.model_lines(found), *found.warnings]):
            print(line)


def report(
    sources: Sources,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Default: report.html in the folder.")
    ] = None,
) -> None:
    """Write one self-contained HTML page about a run or a sweep."""
    from wordlab.reports import page

    print(page.report(*sources, output=output))


COMMANDS = [compare, report]
