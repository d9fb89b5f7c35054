"""What a tagger's test leaves for comparisons and reports."""

from collections.abc import Iterator, Sequence
from itertools import islice

from wordlab.metrics.spans import SpanCounts, spans_of
from wordlab.reports.outcomes import Outcomes, digest
from wordlab.reports.panels import Spans, Table
from wordlab.tasks.task import Task
from wordlab.text.tags import Span

RIGHT_SHOWN, WRONG_SHOWN, LONGEST_SHOWN = 12, 8, 80


def log_test(task: Task, predicted: dict[int, Sequence[str]], counts: SpanCounts) -> None:
    """`predicted` holds the tags of each test sentence, under the sentence's number."""
    examples, entities = task.data.examples["test"], task.model.tags.entities
    sentences = [
        (examples[number][0], set(spans_of(examples[number][1], entities)), set(spans_of(predicted[number], entities)))
        for number in sorted(predicted)
    ]
    shares = [(2 * len(expected & found), len(expected) + len(found)) for _, expected, found in sentences]
    # Spans and not tags are hashed, so that a test set is the same one in any tag scheme.
    test_data = digest([(tokens, sorted(expected)) for tokens, expected, _ in sentences])
    task.log_outcomes(Outcomes("f1", shares, {"test data": test_data}))

    wrong = [sentence for sentence in sentences if sentence[1] != sentence[2]]
    right = [sentence for sentence in sentences if sentence[1] == sentence[2] and sentence[1]]
    rows = [[kind, counts.expected[kind], *counts.scores(kind).values()] for kind in counts.kinds]
    rows.sort(key=lambda row: -counts.expected[str(row[0])])
    task.log_panels(
        {
            "scores_by_type": Table("Scores by type", ["type", "count", "precision", "recall", "F1"], rows, ["F1"]),
            "tagged": Spans(
                "Entities" if entities else "Tags",
                [[("", list(_pieces(tokens, found, found)))] for tokens, _, found in _spread(right, RIGHT_SHOWN)],
                note=f"{len(right):,} test sentences have something to tag, and were tagged without a fault.",
            ),
            "errors": Spans(
                "Errors",
                [
                    [
                        ("reference", list(_pieces(tokens, expected, found))),
                        ("predicted", list(_pieces(tokens, found, expected))),
                    ]
                    for tokens, expected, found in _spread(wrong, WRONG_SHOWN)
                ],
                note=f"{len(wrong):,} of {len(sentences):,} test sentences have an error. Disputed spans are outlined.",
            ),
        }
    )


Sentence = tuple[Sequence[str], set[Span], set[Span]]


def _spread(sentences: list[Sentence], count: int) -> Iterator[Sentence]:
    """A few from all parts of the test set, of a length that can be read if there are any."""
    short = [sentence for sentence in sentences if len(sentence[0]) <= LONGEST_SHOWN] or sentences[:1]
    return islice(short, 0, None, -(-len(short) // count) or 1)


def _pieces(tokens: Sequence[str], spans: set[Span], agreed: set[Span]) -> Iterator[tuple[str, str | None, bool]]:
    done = 0
    for start, end, kind in sorted(spans):
        if done < start:
            yield " ".join(tokens[done:start]), None, False
        yield " ".join(tokens[start:end]), kind, (start, end, kind) not in agreed
        done = end
    if done < len(tokens):
        yield " ".join(tokens[done:]), None, False
