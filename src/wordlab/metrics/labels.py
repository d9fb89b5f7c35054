"""Scores for predicted classes and predicted numbers."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

Confusion = Counter[tuple[str, str]]
"""How often each pair of a true and a predicted label occurs."""


def class_scores(confusion: Confusion) -> dict[str, float]:
    """Accuracy, and the mean F1 of the labels that occur or are predicted."""
    mentions: Counter[str] = Counter()
    for (true, predicted), count in confusion.items():
        mentions[true] += count
        mentions[predicted] += count
    labels = sorted(mentions)
    return {
        "accuracy": sum(confusion[label, label] for label in labels) / confusion.total(),
        "f1": sum(2 * confusion[label, label] / mentions[label] for label in labels) / len(labels),
    }


def regression_scores(true: NDArray[np.float64], predicted: NDArray[np.float64]) -> dict[str, float | None]:
    """The root mean squared error, and Pearson's correlation, which is undefined if either side is constant."""
    varies = np.ptp(true) > 0 and np.ptp(predicted) > 0
    return {
        "rmse": float(np.sqrt(np.mean((true - predicted) ** 2))),
        "correlation": float(np.corrcoef(true, predicted)[0, 1]) if varies else None,
    }
