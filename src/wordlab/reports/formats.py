"""A comparison as a table of text, and as Markdown, CSV and JSON."""

import csv
import io
import json
import re
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING

from wordlab.reports.differences import differing
from wordlab.reports.text import beside, number, one_line, setting

if TYPE_CHECKING:
    from wordlab.reports.comparison import Comparison, Score, System


def score_table(comparison: "Comparison") -> tuple[list[str], list[list[str]]]:
    """The columns and rows of each system's settings and scores."""
    return ["#", *comparison.settings, "runs", *comparison.scores], [
        [
            str(system.number),
            *(setting(system.settings.get(key, "-")) for key in comparison.settings),
            str(len(system.runs)),
            *(_score(system.scores.get(key)) for key in comparison.scores),
        ]
        for system in comparison.systems
    ]


def bootstrap_table(comparison: "Comparison") -> tuple[list[str], list[list[str]]]:
    """The columns and rows of the paired tests."""
    return ["systems", "score", "difference", "95% interval", "p"], [
        [f"#{system.number} - #{system.baseline}", system.runs[0].main_scores()[0], *difference_cells(system)]
        for system in comparison.systems
        if system.difference
    ]


def difference_cells(system: "System") -> tuple[str, str, str]:
    """The difference from the baseline, its interval, and the p-value."""
    if system.difference is None:
        return "baseline" if system.baseline else "-", "-", "-"
    score = system.scores[system.runs[0].main_scores()[0]].mean
    value, low, high = (beside(part, score, "+") for part in astuple(system.difference)[:3])
    return value, f"{low} to {high}", "<0.001" if system.difference.p < 0.001 else f"{system.difference.p:.3f}"


def explanation(comparison: "Comparison") -> str:
    """How to read the table."""
    sentences = []
    if any(len(system.runs) > 1 for system in comparison.systems):
        sentences.append("± is the standard deviation over seeds.")
    if tested := [system.runs[0].main_scores()[0] for system in comparison.systems if system.baseline]:
        sentences.append(f"Differences in {' and '.join(dict.fromkeys(tested))} are tested by paired bootstrap.")
    return " ".join(sentences)


def model_lines(comparison: "Comparison") -> list[str]:
    """For each model, the settings that have no column, and differ from those of its task's other models."""
    lines = []
    for model, system in {system.settings["model"]: system for system in comparison.systems}.items():
        _, keys = differing([other.settings for other in comparison.systems if other.task == system.task])
        keys = [key for key in keys if key in system.settings and key not in comparison.settings]
        if pairs := [f"{key}={setting(system.settings[key])}" for key in keys]:
            lines.append(one_line(f"{model}: {' '.join(pairs)}"))
    return lines


def as_markdown(comparison: "Comparison") -> str:
    tables = [_markdown_table(*table) for table in (score_table(comparison), bootstrap_table(comparison)) if table[1]]
    paragraphs = map(_plain_markdown, [explanation(comparison), *model_lines(comparison), *comparison.warnings])
    return "\n\n".join(filter(None, [*tables, *paragraphs])) + "\n"


def as_csv(comparison: "Comparison") -> str:
    """A row for each system, with numbers in full."""
    text, settings = io.StringIO(), comparison.settings + comparison.model_settings
    scores = [f"{key}{suffix}" for key in comparison.scores for suffix in ("", " spread")]
    rows: list[list[object]] = [
        ["system", "group", *settings, "runs", *scores, "baseline", "difference", "low", "high", "p"]
    ]
    for system in comparison.systems:
        values = [system.settings.get(key, "") for key in settings]
        rows.append(
            [
                system.number,
                system.group,
                *(value if type(value) in (int, float) else setting(value) for value in values),
                len(system.runs),
                *(part for key in comparison.scores for part in system.scores.get(key, (None, None))),
                system.baseline,
                *(astuple(system.difference) if system.difference else [None] * 4),
            ]
        )
    csv.writer(text, lineterminator="\n").writerows([map(_plain_cell, row) for row in rows])
    return text.getvalue()


def as_json(comparison: "Comparison") -> str:
    """Every score of every system, and the settings that differ."""
    settings = comparison.settings + comparison.model_settings
    systems = [
        {
            "system": system.number,
            "group": system.group,
            "runs": [str(run.folder) for run in system.runs],
            "settings": {key: system.settings[key] for key in settings if key in system.settings},
            "scores": {key: score._asdict() for key, score in system.scores.items()},
            "baseline": system.baseline,
            "difference": system.difference and asdict(system.difference),
        }
        for system in comparison.systems
    ]
    return json.dumps({"systems": systems, "warnings": comparison.warnings}, indent=2, ensure_ascii=False) + "\n"


def _score(score: "Score | None") -> str:
    if score is None:
        return "-"
    return number(score.mean) + ("" if score.spread is None else f" ± {beside(score.spread, score.mean)}")


def _markdown_table(columns: list[str], rows: list[list[str]]) -> str:
    cells = [list(map(_plain_markdown, row)) for row in [columns, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _plain_markdown(text: str) -> str:
    """Escapes markup. An underscore inside a word and a bracket that opens no link mean nothing as they are."""
    return re.sub(r"[\\`*|~$&]|<(?!\d)|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _plain_cell(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
