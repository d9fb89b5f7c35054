"""The confusion matrix as a picture."""

import numpy as np
from matplotlib.figure import Figure

from wordlab.metrics.labels import Confusion


def draw_confusion(confusion: Confusion, labels: list[str]) -> Figure:
    """Counts in a grid, shaded by their share of the true label's row."""
    counts = np.array([[confusion[true, predicted] for predicted in labels] for true in labels])
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side = 2.5 + 0.45 * len(labels)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    short = [label[:20] for label in labels]
    axes.set_xticks(range(len(labels)), short, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(labels)), short, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True")
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    return figure
