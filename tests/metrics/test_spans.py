import random
import re

import pytest
from seqeval.metrics import accuracy_score, classification_report

from wordlab.metrics.spans import count_spans
from wordlab.text.columns import read_columns


@pytest.mark.real_data
def test_gives_conllevals_sample_result(shared_data):
    sample = shared_data / "conlleval"
    reference, predicted = ([tags for *_, tags in read_columns(sample / "output.txt", label=n)] for n in (3, 4))
    counts = count_spans(zip(reference, predicted, strict=True))

    ours = [counts.tokens, counts.expected.total(), counts.found.total(), counts.correct.total()]
    ours += [f"{100 * value:.2f}" for value in (counts.accuracy, *counts.scores().values())]
    for kind in counts.kinds:
        ours += [*(f"{100 * value:.2f}" for value in counts.scores(kind).values()), counts.found[kind]]
    assert list(map(str, ours)) == re.findall(r"\b[\d.]*\d\b", (sample / "result.txt").read_text())


@pytest.mark.parametrize("positions", ["BI", "I", "BIES"])
def test_agrees_with_seqeval_on_random_tags(positions):
    rng = random.Random(positions)
    tags = ["O", "O"] + [f"{position}-{kind}" for position in positions for kind in ("PER", "LOC", "a-b")]
    reference = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(400)]
    predicted = [[tag if rng.random() < 0.7 else rng.choice(tags) for tag in row] for row in reference]

    counts = count_spans(zip(reference, predicted, strict=True))

    report = classification_report(reference, predicted, output_dict=True)
    for kind in (None, "PER", "LOC", "a-b"):
        theirs = report[kind or "micro avg"]
        expected = [theirs["precision"], theirs["recall"], theirs["f1-score"]]
        assert list(counts.scores(kind).values()) == pytest.approx(expected)
    assert counts.accuracy == pytest.approx(accuracy_score(reference, predicted))


def test_plain_tags_are_scored_token_by_token():
    counts = count_spans([(["I", "I", "V", "N"], ["I", "I", "N", "N"])], entities=False)
    assert counts.scores()["f1"] == counts.accuracy == 0.75
    assert counts.scores("N") == {"precision": 0.5, "recall": 1.0, "f1": 2 / 3}
