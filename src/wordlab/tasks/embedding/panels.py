"""What the test of word vectors leaves for comparisons and reports."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wordlab.reports.outcomes import Outcomes, digest
from wordlab.reports.panels import Panel, Table, WordMap
from wordlab.tasks.task import Task
from wordlab.vectors import Vectors
from wordlab.vectors.analogies import Questions
from wordlab.vectors.vectors import unit

MAPPED_WORDS, NEIGHBOURS, CLUSTERS = 1200, 10, 8


def log_test(task: Task, vectors: Vectors, questions: Questions, marks: Mapping[str, Sequence[int]]) -> None:
    """`marks` holds each section's questions in order: 1 if right, 0 if wrong, -1 if a word is unknown."""
    panels: dict[str, Panel] = {"word_map": word_map(vectors)} if len(vectors) > 2 else {}
    graded = {section: np.asarray(marks[section]) for section in questions}
    if graded:
        every = np.concatenate(list(graded.values()))
        # Other words make other questions answerable, and give each a different choice of answers.
        candidates = vectors.words[: task.config["data"]["analogy_candidates"]]
        basis = {"test data": digest(questions), "vocabulary": digest(sorted(candidates))}
        task.log_outcomes(Outcomes("analogy_accuracy", np.stack([every == 1, every >= 0], 1), basis))
        rows = [_section(name, questions[name], section) for name, section in graded.items()]
        columns = ["section", "example", "questions", "answered", "accuracy"]
        note = "A question is answered if all four of its words are in the vocabulary."
        panels["analogies"] = Table("Analogies", columns, rows, ["accuracy"], note=note)
    task.log_panels(panels)


def word_map(vectors: Vectors) -> WordMap:
    """The commonest words on their two principal axes, from which the page draws neighbours together."""
    matrix = unit(vectors.matrix[:MAPPED_WORDS])
    cosines = matrix @ matrix.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, 1)[:, : min(NEIGHBOURS, len(matrix) - 1)]
    closeness = np.take_along_axis(cosines, nearest, 1).astype(float).round(3)
    neighbours = [list(zip(*row, strict=True)) for row in zip(nearest.tolist(), closeness.tolist(), strict=True)]
    centred = np.pad(matrix - matrix.mean(0), [(0, 0), (0, 1)])  # so that one dimension still gives two axes
    positions = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -2:]
    words = vectors.words[:MAPPED_WORDS]
    note = f"The {len(words):,} most frequent words, each drawn near its neighbours. Scroll to zoom, drag to move."
    return WordMap(
        "Word map", words, positions.astype(float).round(4).tolist(), _clusters(centred), neighbours, note=note
    )


def _clusters(points: NDArray[np.float32]) -> list[int]:
    """A few rounds of k-means by cosine: enough to colour a map."""
    centres = points[np.linspace(0, len(points) - 1, CLUSTERS).astype(int)]
    for _ in range(10):
        nearest = (points @ unit(centres).T).argmax(1)
        centres = np.eye(CLUSTERS, dtype=np.float32)[nearest].T @ points
    return nearest.tolist()


def _section(name: str, questions: list[list[str]], marks: NDArray[np.int64]) -> list[object]:
    answered, example = int((marks >= 0).sum()), questions[int((marks >= 0).argmax())]
    accuracy = int((marks == 1).sum()) / answered if answered else None
    return [name, "{} : {} = {} : {}".format(*example), len(marks), answered, accuracy]
