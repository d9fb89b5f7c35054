"""The accuracy of word vectors on analogy questions."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.vectors.questions import Questions
from wordlab.vectors.vectors import COSMUL_FLOOR, Method, Vectors, unit

CANDIDATES = 30_000

COSINES_HELD = 1 << 24

Asked = list[list[list[int]]]
"""For each question, and each of its four words, the rows that spell the word, most frequent first."""
Marker = Callable[[NDArray[np.float32], Asked, Method], Iterable[bool]]
"""Tells which questions a matrix of unit vectors answers rightly."""


class SectionScore(NamedTuple):
    section: str
    marks: NDArray[np.int8]  # for each question: 1 if right, 0 if wrong, -1 if a word is not among the candidates

    @property
    def questions(self) -> int:
        return len(self.marks)

    @property
    def answered(self) -> int:
        return int((self.marks >= 0).sum())

    @property
    def correct(self) -> int:
        return int((self.marks == 1).sum())

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.answered if self.answered else None


def mark_on_cpu(matrix: NDArray[np.float32], questions: Asked, method: Method) -> Iterator[bool]:
    """Questions reuse a few words, so each word's cosines are computed once and then only combined."""
    words = list({rows[0] for question in questions for rows in question[:3]})
    table = matrix[words] @ matrix.T
    cosines = dict(zip(words, table if method == "3cosadd" else (table + 1) / 2, strict=True))
    pair, scores = None, np.empty(len(matrix), np.float32)
    for a, b, c, d in questions:
        if pair != (a, b):
            pair, from_a, to_b = (a, b), cosines[a[0]], cosines[b[0]]
            relation = to_b - from_a if method == "3cosadd" else to_b / (from_a + COSMUL_FLOOR)
            relation[a + b] = -np.inf if method == "3cosadd" else 0
        (np.add if method == "3cosadd" else np.multiply)(relation, cosines[c[0]], out=scores)
        for row in c:
            scores[row] = -np.inf
        yield int(scores.argmax()) in d


def score_analogies(
    vectors: Vectors,
    questions: Questions,
    candidates: int = CANDIDATES,
    method: Method = "3cosadd",
    mark: Marker = mark_on_cpu,
) -> list[SectionScore]:
    """Answers each question from the most frequent words, leaving out its own three. Case is ignored."""
    matrix = unit(vectors.matrix[:candidates])
    spellings: dict[str, list[int]] = defaultdict(list)  # the rows of each word, most frequent first
    for row, word in enumerate(vectors.words[:candidates]):
        spellings[_fold(word)].append(row)
    scores = []
    for section, asked in questions.items():
        rows = {word: spellings.get(_fold(word), []) for word in {word for words in asked for word in words}}
        known = sorted((found, at) for at, words in enumerate(asked) if all(found := [rows[word] for word in words]))
        groups = _groups([found for found, _ in known], most_words=COSINES_HELD // len(matrix))
        marks = np.full(len(asked), -1, np.int8)
        marks[[at for _, at in known]] = [right for group in groups for right in mark(matrix, group, method)]
        scores.append(SectionScore(section, marks))
    return scores


def analogy_metrics(scores: list[SectionScore]) -> dict[str, float | None]:
    """Accuracy on the questions that could be answered, and their share. Sections named gram* are syntactic."""

    def accuracy(chosen: list[SectionScore]) -> float | None:
        answered = sum(score.answered for score in chosen)
        return sum(score.correct for score in chosen) / answered if answered else None

    return {
        "analogy_accuracy": accuracy(scores),
        "analogy_coverage": sum(s.answered for s in scores) / max(1, sum(s.questions for s in scores)),
        "analogy_semantic": accuracy([score for score in scores if not score.section.startswith("gram")]),
        "analogy_syntactic": accuracy([score for score in scores if score.section.startswith("gram")]),
    }


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold())


def _groups(questions: Asked, most_words: int) -> Iterator[Asked]:
    """Runs of questions that use few enough distinct words for all their cosines to be held at once."""
    start, words = 0, set[int]()
    for at, question in enumerate(questions, start=1):
        words.update(rows[0] for rows in question[:3])
        if len(words) >= most_words or at == len(questions):
            yield questions[start:at]
            start, words = at, set()
