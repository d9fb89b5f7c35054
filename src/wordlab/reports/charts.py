"""The geometry of line charts, which templates/chart.html draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

WIDTH, HEIGHT = 460, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 14, 10, 38
MOST_POINTS = 300

Point = tuple[float, float]


class Line(NamedTuple):
    """A named line, and the number of its colour."""

    name: str
    colour: int
    points: Sequence[Point]


@dataclass
class Chart:
    """Ticks as (pixel, label), and each line with the pixels of its points."""

    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[Line, list[Point]]]


def named_lines(series: Mapping[str, Sequence[Point]]) -> list[Line]:
    return [Line(name, colour, points) for colour, (name, points) in enumerate(series.items())]


def chart(lines: Sequence[Line], log: bool = False) -> Chart | None:
    """Fits lines into the frame. None if they have no point that can be drawn."""
    lines = [line._replace(points=_thinned([p for p in line.points if _drawable(p[1], log)])) for line in lines]
    if not (lines := [line for line in lines if line.points]):
        return None
    height = math.log10 if log else float
    xs, ys = [x for line in lines for x, _ in line.points], [height(y) for line in lines for _, y in line.points]
    x_range = min(0, *xs), max(xs) if max(xs) > min(0, *xs) else max(xs) + 1
    x_ticks = [tick for tick in ticks(*x_range, least=all(x == int(x) for x in xs)) if x_range[0] <= tick <= x_range[1]]
    y_ticks = ticks(min(ys), max(ys), least=log)

    def across(x: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (x - x_range[0]) / (x_range[1] - x_range[0]), 1)

    def down(y: float) -> float:
        return round(TOP + (HEIGHT - TOP - BOTTOM) * (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0]), 1)

    return Chart(
        [(across(tick), _label(tick)) for tick in x_ticks],
        [
            (down(tick), (_label(10**tick) if -4 < tick < 5 else f"1e{tick:.0f}") if log else _label(tick))
            for tick in y_ticks
        ],
        [(line, [(across(x), down(height(y))) for x, y in line.points]) for line in lines],
    )


def ticks(low: float, high: float, least: float = 0) -> list[float]:
    """Up to seven round numbers that enclose a range, at least `least` apart."""
    if math.isclose(low, high, rel_tol=1e-6):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = max(least, next(power * size for size in (1, 2, 5, 10) if power * size >= (high - low) / 5))
    return [step * at for at in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _drawable(value: float, log: bool) -> bool:
    return math.isfinite(value) and (value > 0 or not log)


def _thinned(points: list[Point]) -> list[Point]:
    """Long lines become the means of stretches, so that a page's size does not grow with its runs' length."""
    if len(points) <= MOST_POINTS:
        return points
    cuts = [at * len(points) // MOST_POINTS for at in range(MOST_POINTS + 1)]
    return [(points[end - 1][0], sum(y for _, y in points[start:end]) / (end - start)) for start, end in pairwise(cuts)]


def _label(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if 10 * size <= abs(value) < 1e9:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
