"""What a classifier's test leaves for comparisons and reports."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordlab.reports.outcomes import Outcomes, digest
from wordlab.reports.panels import Heatmaps, Table
from wordlab.tasks.task import Task
from wordlab.text.numbers import to_numbers

MISTAKES, LABELS_DRAWN, LONGEST_TEXT = 12, 25, 300


def log_test(task: Task, predicted: NDArray[Any]) -> None:
    """`predicted` holds a class number, or for regression a value, for each test text in order."""
    examples = task.data.examples["test"][: len(predicted)]
    texts, true = zip(*examples, strict=True)
    basis, ones = {"test data": digest(examples)}, np.ones(len(texts), int)
    if task.model.head == "regression":
        values = to_numbers(true)
        errors = (values - predicted) ** 2
        task.log_outcomes(Outcomes("rmse", np.stack([errors, ones], 1), basis, "root_ratio", "min"))
        worst = [[_cut(texts[at]), float(values[at]), float(predicted[at])] for at in np.argsort(-errors)[:MISTAKES]]
        task.log_panels({"mistakes": Table("Largest errors", ["text", "true", "predicted"], worst)})
        return

    names = [task.model.labels.names[number] for number in predicted]
    right = np.array([label == name for label, name in zip(true, names, strict=True)])
    task.log_outcomes(Outcomes("accuracy", np.stack([right, ones], 1), basis))
    wrong = np.flatnonzero(~right)
    rows = [[_cut(texts[at]), true[at], names[at]] for at in wrong[:: -(-len(wrong) // MISTAKES) or 1]]
    note = f"{len(wrong):,} of {len(texts):,} test texts got the wrong label."
    mistakes = Table("Mistakes", ["text", "true", "predicted"], rows, note=note)
    task.log_panels({"confusion": _confusion(true, names), "mistakes": mistakes})


def _confusion(true: tuple[str, ...], predicted: list[str]) -> Heatmaps:
    """The commonest labels have a row and a column each, and the rest share one."""
    mentions = Counter([*true, *predicted])
    labels = sorted(label for label, _ in mentions.most_common(LABELS_DRAWN))
    place = {label: at for at, label in enumerate(labels)}
    labels += [f"({len(mentions) - len(labels)} others)"] * (len(mentions) > len(labels))
    cells = np.zeros((len(labels), len(labels)), int)
    np.add.at(cells, tuple([place.get(label, -1) for label in side] for side in (true, predicted)), 1)
    note = "Test texts by their true and predicted label, shaded by their share of the row."
    return Heatmaps("Confusion matrix", "true", "predicted", [(labels, labels, cells.tolist())], note=note)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
