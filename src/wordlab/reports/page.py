"""The report: one HTML file about a run or a sweep, which needs no network."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.reports import formats
from wordlab.reports.charts import Line
from wordlab.reports.comparison import Comparison, System, compare
from wordlab.reports.html import render
from wordlab.reports.panels import read_panels
from wordlab.reports.runs import Folder, Result, reading
from wordlab.reports.text import setting
from wordlab.storage import atomic

MOST_DETAILED = 12
SIGNATURE = b'<meta name="generator" content="wordlab">'
_ABSOLUTE = re.compile(r"(?<![\w./])/\w|\b[A-Z]:\\")


def report(*sources: Folder, output: Folder | None = None) -> Path:
    """Writes a report, and returns its path.

    Args:
        sources: Folders of runs, or folders that hold them.
        output: The file to write. By default report.html, in the source if there is only one.
    """
    comparison = compare(*sources)
    folder = Path(sources[0]).expanduser() if len(sources) == 1 else Path()
    path = Path(output or folder).expanduser()
    if path.is_dir():
        path /= "report.html"
    if path.exists() and not _is_report(path):
        raise WordlabError(f"{path} exists and is not a report, so it is left alone. Choose another name.")

    systems = comparison.systems
    runs = [run for system in systems for run in system.runs]
    best = sorted(systems, key=_rank)[:MOST_DETAILED]
    detailed = [system for system in systems if system in best]
    page = render(
        "report.html",
        name=folder.resolve().name if len(sources) == 1 else "Comparison",
        comparison=comparison,
        warnings=[_without_paths(warning, sources) for warning in comparison.warnings],
        runs=runs,
        leader=best[0],
        labels=_labels(comparison),
        curves=_curves(detailed),
        detailed=[(system, _panels(system.runs[0])) for system in detailed],
        formats=formats,
    )
    with atomic(path) as staging:
        staging.write_text(page, encoding="utf-8", errors="replace")
    return path


def _is_report(path: Path) -> bool:
    if not path.is_file():  # Reading a pipe or a terminal would wait for ever.
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(1000)


def _without_paths(warning: str, sources: Sequence[Folder]) -> str:
    """A report gets shared, and a whole path names its user."""
    above = {Path(source).expanduser().parent for source in sources} | {Path.cwd()}
    for folder in sorted(above, key=lambda folder: -len(folder.parts)):
        if folder.is_absolute() and folder.name:
            warning = warning.replace(f"{folder}{os.sep}", "")
    run, failed, cause = warning.partition(" failed: ")
    return f"{run} failed. Its train.log says why." if failed and _ABSOLUTE.search(cause) else warning


def _rank(system: System) -> float:
    """Lower for a system that did better in validation."""
    outcomes = system.runs[0].outcomes
    if outcomes and (score := system.scores.get(f"valid/{outcomes.score}")):
        return score.mean if outcomes.mode == "min" else -score.mean
    return float("inf")


def _labels(comparison: Comparison) -> dict[System, str]:
    """Short names: the model, then what tells the system from others of that model, if that is little."""
    labels = {}
    for system in comparison.systems:
        model = system.settings["model"]
        peers = [other.settings for other in comparison.systems if other.settings["model"] == model]
        keys = [key for key in comparison.settings if len({setting(peer.get(key)) for peer in peers}) > 1]
        parts = [f"{key.rpartition('.')[2]}={setting(system.settings.get(key))}" for key in keys]
        labels[system] = " ".join([f"#{system.number}", model, *(parts if len(parts) < 3 else [])])
    return labels


def _curves(systems: Sequence[System]) -> dict[str, list[Line]]:
    """The lines of each chart: the training loss, the main validation score, and a view of the optimizer."""
    curves: dict[str, list[Line]] = defaultdict(list)
    for system in systems:
        for run in system.runs:
            history, name = run.history(), f"#{system.number}, seed {run.seed}"
            watched = [key.replace("test/", "valid/") for key in run.main_scores()[:1]]
            for key in ["train/loss", *watched, "train/gradient_norm", "train/lr"]:
                if len(points := history.get(key, [])) > 1:
                    curves[key].append(Line(name, system.number - 1, points))
    if "train/gradient_norm" in curves:
        curves.pop("train/lr", None)
    return curves


def _panels(run: Result) -> list[dict[str, Any]]:
    with reading(run.folder):
        return list(read_panels(run.folder).values())
