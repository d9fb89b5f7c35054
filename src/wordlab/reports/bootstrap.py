"""The paired bootstrap (Koehn, 2004), with seeds resampled as well as test examples (Sellam et al., 2022)."""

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
            piece.append(np.stack([outcomes.resampled(weights) for outcomes in seeds], 1))
    means = [_over_seeds(np.concatenate(piece), stream=1 + (at == baseline)) for at, piece in enumerate(pieces)]
    observed = [np.mean([outcomes.resampled(np.ones(examples)) for outcomes in seeds]) for seeds in systems]
    return [
        _difference(float(score - observed[baseline]), resampled - means[baseline])
        for score, resampled in zip(observed, means, strict=True)
    ]


def _over_seeds(scores: Numbers, stream: int) -> Numbers:
    """(resamples, seeds) -> (resamples,). The draws do not depend on which other systems are in the table."""
    drawn = np.random.default_rng(stream).integers(scores.shape[1], size=scores.shape)
    return np.take_along_axis(scores, drawn, 1).mean(1)


def _difference(value: float, resampled: Numbers) -> Difference:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    contrary = int(min((resampled <= 0).sum(), (resampled >= 0).sum()))
    return Difference(value, low, high, min(1.0, 2 * (contrary + 1) / (len(resampled) + 1)))
