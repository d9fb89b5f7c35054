"""What a task can show in a report. A panel is plain data; templates/panels.html draws each kind."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from wordlab.storage import read_json, write_json

FILE = "panels.json"


@dataclass
class Panel:
    """Every panel has a title, and may have a sentence that says how to read it."""

    title: str
    _: KW_ONLY
    note: str = ""

    def as_json(self) -> dict[str, Any]:
        kind = next(cls for cls in type(self).__mro__ if Panel in cls.__bases__)
        fields = json.dumps(vars(self), default=lambda array: array.tolist())  # NumPy's and torch's values too
        return {"kind": kind.__name__, **json.loads(fields)}


@dataclass
class Table(Panel):
    """Rows of text and numbers. The columns named in `bars` hold fractions, and get a bar."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    bars: Sequence[str] = ()


@dataclass
class Lines(Panel):
    """A chart with a line of (x, y) points for each name."""

    x: str
    y: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    log: bool = False


@dataclass
class Heatmaps(Panel):
    """Grids of (row names, column names, values), each cell shaded by its share of its row. Counts are printed."""

    rows: str
    columns: str
    grids: Sequence[tuple[Sequence[str], Sequence[str], Sequence[Sequence[float]]]]


@dataclass
class Spans(Panel):
    """Passages with marked spans.

    A passage has a (label, pieces) pair for each way of marking it, such as "reference" and "predicted".
    A piece is (text, type, wrong); the type of unmarked text is None.
    """

    passages: Sequence[Sequence[tuple[str, Sequence[tuple[str, str | None, bool]]]]]


@dataclass
class ShadedText(Panel):
    """Lines of (token, value), shaded from a value of 0 to `most`."""

    unit: str
    most: float
    lines: Sequence[Sequence[tuple[str, float]]]


@dataclass
class WordMap(Panel):
    """A searchable map. Each word has a first position, a cluster, and (number, cosine) for each neighbour."""

    words: Sequence[str]
    positions: Sequence[Sequence[float]]
    clusters: Sequence[int]
    neighbours: Sequence[Sequence[tuple[int, float]]]


def add_panels(run: Path, panels: Mapping[str, Panel]) -> None:
    """Stores panels after those that the run has. One of the same name is replaced."""
    write_json(run / FILE, read_panels(run) | {name: panel.as_json() for name, panel in panels.items()}, indent=None)


def read_panels(run: Path) -> dict[str, dict[str, Any]]:
    return read_json(run / FILE) if (run / FILE).exists() else {}
