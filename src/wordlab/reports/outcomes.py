"""A test score broken down by example, so that the test set can be resampled."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.storage import read_json, write_json

FILE = "outcomes.json"
MOST_ROWS = 20_000
"""More examples are dealt into this many sums. That changes no score, and keeps the file and the test small."""

Numbers = NDArray[np.float64]


def _ratio(sums: Numbers) -> Numbers:
    return sums[..., 0] / np.where(sums[..., 1], sums[..., 1], 1)


def _bleu(sums: Numbers) -> Numbers:
    length, reference, matched, total = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:]
    # As in sacreBLEU, each order with no match counts for half of what the one before it did.
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, -1))
    precision = np.exp(np.log(smoothed / np.maximum(total, 1)).mean(-1))
    brevity = np.exp(np.minimum(1 - reference / np.maximum(length, 1), 0))
    return 100 * precision * brevity * (total.all(-1) & matched.any(-1))


FORMULAS: dict[str, Callable[[Numbers], Numbers]] = {
    "ratio": _ratio,
    "exp_ratio": lambda sums: np.exp(np.minimum(_ratio(sums), 700)),
    "root_ratio": lambda sums: np.sqrt(_ratio(sums)),
    "bleu": _bleu,
}


@dataclass
class Outcomes:
    """What each test example adds to the task's main score.

    Args:
        score: The score's name, without "test/".
        counts: (examples, columns), in an order that depends on the test data alone.
        basis: What two runs must share for their scores to be compared, such as {"test data": digest(examples)}.
        formula: How the sums of the columns give the score: the first over the second, its exponential, or its
            root. "bleu" takes the two lengths, four counts of matched n-grams and four of all n-grams.
        mode: Whether the best score is the highest or the lowest.
        side_basis: For other scores that need more to be shared, such as {"perplexity": {"vocabulary": ...}}.
    """

    score: str
    counts: ArrayLike
    basis: Mapping[str, str]
    formula: Literal["ratio", "exp_ratio", "root_ratio", "bleu"] = "ratio"
    mode: Literal["min", "max"] = "max"
    side_basis: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns, shape = 10 if self.formula == "bleu" else 2, np.shape(self.counts)
        if self.formula not in FORMULAS or shape[1:] != (columns,):
            raise ValueError(f"Outcomes need one of {list(FORMULAS)} and (examples, {columns}) counts, not {shape}.")

    def resampled(self, weights: NDArray[Any]) -> Numbers:
        """(samples, examples) times that each example is drawn -> (samples,) scores."""
        return FORMULAS[self.formula](weights @ np.asarray(self.counts, np.float64))

    def save(self, run: Path) -> None:
        counts = np.asarray(self.counts) * 1  # truth values as numbers
        if len(counts) > MOST_ROWS:
            padded = np.pad(counts, [(0, -len(counts) % MOST_ROWS), (0, 0)])
            counts = padded.reshape(-1, MOST_ROWS, counts.shape[1]).sum(0)
        write_json(run / FILE, vars(self) | {"counts": counts.tolist()}, indent=None)

    @classmethod
    def load(cls, run: Path) -> Self | None:
        if not (run / FILE).exists():
            return None
        content = read_json(run / FILE)
        return cls(**content | {"counts": np.array(content["counts"], np.float64)})


def digest(content: object) -> str:
    """A fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
