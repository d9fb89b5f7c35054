"""The paired bootstrap (Koehn, 2004), widened by how much the seeds disagree (Welch, 1947)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordlab.reports.outcomes import Numbers, Outcomes

RESAMPLES, AT_ONCE = 5000, 100


@dataclass(frozen=True)
class Difference:
    """One system's score minus another's, its 95% interval, and the two-sided p-value of there being none."""

    value: float
    low: float
    high: float
    p: float


def paired_bootstrap(systems: Sequence[Sequence[Outcomes]], baseline: int) -> list[Difference]:
    """Compares each system with the one at index `baseline`. A system has an `Outcomes` for each of its seeds."""
    examples = len(np.asarray(systems[0][0].counts))
    rng = np.random.default_rng(0)
    pieces: list[list[Numbers]] = [[] for _ in systems]
    for _ in range(RESAMPLES // AT_ONCE):
        draws = rng.integers(examples, size=(AT_ONCE, examples))
        weights = np.array([np.bincount(row, minlength=examples) for row in draws], np.float64)
        for piece, seeds in zip(pieces, systems, strict=True):
            piece.append(np.mean([outcomes.resampled(weights) for outcomes in seeds], 0))
    resampled = [np.concatenate(piece) for piece in pieces]
    scores = [np.array([outcomes.resampled(np.ones(examples)) for outcomes in seeds]) for seeds in systems]
    return [
        _difference(
            float(ours.mean() - scores[baseline].mean()),
            drawn - resampled[baseline] + _seed_noise(ours, scores[baseline]),
        )
        for ours, drawn in zip(scores, resampled, strict=True)
    ]


def _seed_noise(*systems: Numbers) -> Numbers:
    """Two systems' (seeds,) scores -> (resamples,) errors in the difference of their means, from Welch's t.

    Resampling the seeds themselves would not do: two seeds a side fall in the same order a third of the time.
    """
    errors = [(scores.var(ddof=1) / len(scores), len(scores) - 1) for scores in systems if np.ptp(scores)]
    if not errors:
        return np.zeros(RESAMPLES)
    variance = sum(error for error, _ in errors)
    freedom = 1 / sum((error / variance) ** 2 / degrees for error, degrees in errors)
    return np.sqrt(variance) * np.random.default_rng(1).standard_t(freedom, RESAMPLES)


def _difference(value: float, resampled: Numbers) -> Difference:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    contrary = int(min((resampled <= 0).sum(), (resampled >= 0).sum()))
    return Difference(value, low, high, min(1.0, 2 * (contrary + 1) / (len(resampled) + 1)))
