import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordlab.text.tags import TagSet, find_spans, marks_spans, to_iob2

SPANS = [(0, 2, "PER"), (2, 3, "PER"), (4, 7, "creative-work"), (7, 8, "LOC")]
SCHEMES = {
    "IOB2": "B-PER I-PER B-PER O B-creative-work I-creative-work I-creative-work B-LOC",
    "IOB1": "I-PER I-PER B-PER O I-creative-work I-creative-work I-creative-work I-LOC",
    "BIOES": "B-PER E-PER S-PER O B-creative-work I-creative-work E-creative-work S-LOC",
    "BILOU": "B-PER L-PER U-PER O B-creative-work I-creative-work L-creative-work U-LOC",
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_gives_the_same_spans(scheme):
    tags = SCHEMES[scheme].split()
    assert find_spans(tags) == SPANS
    assert to_iob2(tags) == SCHEMES["IOB2"].split()


@given(st.lists(st.tuples(st.sampled_from(["", "X", "Y-z"]), st.integers(1, 4)), max_size=8))
def test_any_spans_written_in_any_scheme_are_found_again(runs):
    spans, written = [], {"IOB1": [], "IOB2": [], "BIOES": [], "BILOU": []}
    for kind, size in runs:
        start = len(written["IOB2"])
        touches = spans and spans[-1][1:] == (start, kind)
        letters = {
            "IOB1": ("B" if touches else "I") + "I" * (size - 1),
            "IOB2": "B" + "I" * (size - 1),
            "BIOES": "S" if size == 1 else "B" + "I" * (size - 2) + "E",
            "BILOU": "U" if size == 1 else "B" + "I" * (size - 2) + "L",
        }
        for scheme, tags in written.items():
            tags.extend(f"{letter}-{kind}" if kind else "O" for letter in letters[scheme])
        spans += [(start, start + size, kind)] if kind else []
    for tags in written.values():
        assert (find_spans(tags), to_iob2(tags)) == (spans, written["IOB2"])


def test_only_inside_tags_mark_spans_too():
    assert find_spans(["I-PER", "I-PER", "O", "I-LOC", "I-ORG"]) == [
        (0, 2, "PER"),
        (3, 4, "LOC"),
        (4, 5, "ORG"),
    ]


def test_spans_need_no_type():
    assert to_iob2(["I", "I", "B", "O"]) == ["B", "I", "B", "O"]


@pytest.mark.parametrize("tags", ["NN VB -LRB- IN-TL", "N O S ^ V L A R ! E U D P & T X Y # @ ~ $ , G", "PERSON O"])
def test_plain_tags_are_not_taken_for_entities(tags):
    assert not marks_spans(tags.split())


def test_classes_decode_to_the_tags_they_came_from():
    rng = random.Random(0)
    tags = ["O"] + [f"{position}-{kind}" for position in "BIES" for kind in "XY"]
    sentences = [rng.choices(tags, k=rng.randint(1, 9)) for _ in range(300)]
    tag_set = TagSet.from_tags(tags)
    decoded = [tag_set.names[number] for number in tag_set.encode(sentences)]
    assert decoded == [tag for sentence in sentences for tag in to_iob2(sentence)]


def test_allowed_sequences_are_exactly_those_that_encode_spans():
    tag_set = TagSet(["X", "Y"], entities=True)
    allowed, edge = tag_set.allowed_transitions(), len(tag_set)
    accepted = {
        path
        for path in itertools.product(range(edge), repeat=3)
        if all(allowed[step] for step in itertools.pairwise([edge, *path, edge]))
    }
    sentences = itertools.product(["O", "B-X", "I-X", "B-Y", "I-Y"], repeat=3)
    assert accepted == {tuple(tag_set.encode([sentence])) for sentence in sentences}
