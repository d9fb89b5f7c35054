"""Tag schemes: IOB1, IOB2, BIOES and plain tags, and the spans they mark."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordlab.storage import read_json, write_json

OUTSIDE = "O"
# BILOU and BMES spell BIOES with other letters.
_POSITIONS = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}

Span = tuple[int, int, str]
"""First token, one past the last token, and type."""


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """`B-LOC` or `b_LOC` -> `("B", "LOC")`. The position is B, I, E, S, O, or empty for a tag of no scheme."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE, ""
    letter, separator, kind = tag[:1], tag[1:2], tag[2:]
    position = _POSITIONS.get(letter.upper() if separator else letter)
    return (position, kind) if position and separator in ("", "-", "_") else ("", tag)


def marks_spans(tags: Iterable[str]) -> bool:
    """Whether these are entity or chunk tags (most kinds have a position) and not plain ones."""
    positions = [split_tag(tag)[0] for tag in set(tags) if tag.upper() != OUTSIDE]
    return 2 * sum(map(bool, positions)) > len(positions)


def find_spans(tags: Sequence[str]) -> list[Span]:
    """The spans of one sentence in any scheme, by conlleval's rules. A plain tag spans its own token."""
    spans: list[Span] = []
    start, open_kind = 0, None
    for index, tag in enumerate(tags):
        position, kind = split_tag(tag)
        if open_kind is not None and (position not in ("I", "E") or kind != open_kind):
            spans.append((start, index, open_kind))
            open_kind = None
        if position == OUTSIDE:
            continue
        if open_kind is None:
            start, open_kind = index, kind
        if position not in ("B", "I"):
            spans.append((start, index + 1, kind))
            open_kind = None
    if open_kind is not None:
        spans.append((start, len(tags), open_kind))
    return spans


def to_iob2(tags: Sequence[str]) -> list[str]:
    """One sentence's tags, from any scheme, with `B-` at the start of every span and `I-` inside it."""
    result = [OUTSIDE] * len(tags)
    for start, end, kind in find_spans(tags):
        result[start:end] = [_join("B", kind)] + [_join("I", kind)] * (end - start - 1)
    return result


def _join(position: str, kind: str) -> str:
    return f"{position}-{kind}" if kind else position


class TagSet:
    """The classes that a tagger chooses from.

    Entities are learned as BIOES, where a span's last token has a class of its own, and are read and
    written as IOB2. Plain tags are their own classes.

    Args:
        kinds: The entity types, or the plain tags.
        entities: Which of the two they are.
    """

    def __init__(self, kinds: Sequence[str], entities: bool) -> None:
        self.kinds = list(kinds)
        self.entities = entities
        self.names = self.kinds
        """The tag that is written for each class."""
        if entities:
            self.names = [OUTSIDE] + [_join(position, kind) for kind in kinds for position in "BIIB"]

    @classmethod
    def from_tags(cls, tags: Iterable[str]) -> Self:
        distinct = set(tags)
        if not marks_spans(distinct):
            return cls(sorted(distinct), entities=False)
        return cls(sorted({split_tag(tag)[1] for tag in distinct - {OUTSIDE}}), entities=True)

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, sentences: Iterable[Sequence[str]]) -> NDArray[np.int64]:
        """The class of every token of the sentences, end to end. Their tags may be in any scheme."""
        number = {kind: index for index, kind in enumerate(self.kinds)}
        if not self.entities:
            return np.array([number[tag] for tags in sentences for tag in tags], dtype=np.int64)
        classes: list[int] = []
        for tags in sentences:
            row = [0] * len(tags)
            for start, end, kind in find_spans(tags):
                begin, inside, last, single = range(4 * number[kind] + 1, 4 * number[kind] + 5)
                row[start:end] = [single] if end - start == 1 else [begin, *[inside] * (end - start - 2), last]
            classes += row
        return np.array(classes, dtype=np.int64)

    def allowed_transitions(self) -> NDArray[np.bool_]:
        """(classes + 1, classes + 1): may the column follow the row? The last index is a sentence's edge."""
        if not self.entities:
            return np.ones((len(self) + 1, len(self) + 1), dtype=np.bool_)
        position = np.array([OUTSIDE, *"BIES" * len(self.kinds), OUTSIDE])
        kind = np.array([-1, *np.repeat(range(len(self.kinds)), 4), -1])
        leaves_open = np.isin(position, ["B", "I"])[:, None]
        continues = np.isin(position, ["I", "E"])[None, :]
        return np.where(leaves_open, continues & (kind[:, None] == kind[None, :]), ~continues)

    def save(self, folder: Path) -> None:
        write_json(folder / "tags.json", {"kinds": self.kinds, "entities": self.entities})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_json(folder / "tags.json"))
