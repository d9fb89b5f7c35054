"""Precision, recall and F1 of tagged spans, as conlleval computes them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import eq

from wordlab.text.tags import OUTSIDE, Span, find_spans


@dataclass
class SpanCounts:
    """Spans by type (in the reference, predicted, and in both), and tokens with the right tag."""

    expected: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)
    tokens: int = 0
    correct_tokens: int = 0

    @property
    def kinds(self) -> list[str]:
        return sorted(self.expected | self.found)

    @property
    def accuracy(self) -> float:
        return self.correct_tokens / self.tokens

    def scores(self, kind: str | None = None) -> dict[str, float]:
        """Precision, recall and F1 of one type, or of all spans together."""
        expected, found, correct = (
            counts.total() if kind is None else counts[kind] for counts in (self.expected, self.found, self.correct)
        )
        return {
            "precision": correct / max(found, 1),
            "recall": correct / max(expected, 1),
            "f1": 2 * correct / max(expected + found, 1),
        }


def count_spans(pairs: Iterable[tuple[Sequence[str], Sequence[str]]], entities: bool = True) -> SpanCounts:
    """Compares each sentence's reference tags with its predicted tags."""
    counts = SpanCounts()
    expected: list[Span] = []
    found: list[Span] = []
    correct: list[Span] = []
    for reference, prediction in pairs:
        counts.tokens += len(reference)
        counts.correct_tokens += sum(map(eq, reference, prediction))
        reference_spans, predicted_spans = spans_of(reference, entities), spans_of(prediction, entities)
        expected += reference_spans
        found += predicted_spans
        correct += set(reference_spans).intersection(predicted_spans)
    for counter, spans in ((counts.expected, expected), (counts.found, found), (counts.correct, correct)):
        counter.update(kind for _, _, kind in spans)
    return counts


def spans_of(tags: Sequence[str], entities: bool) -> list[Span]:
    """Without `entities`, every token that is not tagged `O` is a span of its own (conlleval's raw mode)."""
    if entities:
        return find_spans(tags)
    return [(index, index + 1, tag) for index, tag in enumerate(tags) if tag != OUTSIDE]
