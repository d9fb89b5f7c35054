"""Tagged sentences from any source, with entity tags brought to IOB2."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.columns import read_columns, tokens_and_tags
from wordlab.text.records import holds_records
from wordlab.text.tables import Column, Table
from wordlab.text.tags import OUTSIDE, marks_spans, split_tag, to_iob2

# Nothing, a whole sentence's tags in one cell, or a tag that R has left in quotes.
_NO_TAG = re.compile(r"""^$|\s|^\[['"\d]|^".+"$""")
_POSITION_LAST = re.compile(r"(.+)[-_]([BIES])")


def read_tagged(
    source: str | Path,
    encoding: str = "utf-8",
    text: Column = None,
    label: Column = None,
    tag_names: Sequence[str] | None = None,
) -> list[tuple[list[str], list[str]]]:
    """The tokens and tags of each sentence.

    Args:
        source: CoNLL columns, CoNLL-U, JSON, Parquet or a Hugging Face dataset.
        encoding: The encoding of a text file that has no byte order mark.
        text: The column of tokens. Found if None.
        label: The column of tags. Found if None.
        tag_names: What tags that are given as 0, 1, 2... stand for. Tags that are names must be among these.
    """
    read = _read_lists if holds_records(source) else read_columns
    sentences = list(read(source, encoding, text, label))
    if sentences and not any(token for _, tokens, _ in sentences for token in tokens):
        raise WordlabError(f"{source}: every token is empty. Is data.text the right column?")
    names = _meanings(Counter(tag for _, _, tags in sentences for tag in tags), source, tag_names)
    entities = marks_spans(names.values())
    misfits = {tag for tag, name in names.items() if _NO_TAG.search(tag) or (entities and not split_tag(name)[0])}
    if misfits:
        place, token, tag = next(
            (place, token, tag)
            for place, tokens, tags in sentences
            for token, tag in zip(tokens, tags, strict=True)
            if tag in misfits
        )
        expected = "O or one tag such as B-LOC" if entities else "one tag"
        raise WordlabError(f"{place}: '{token}' is tagged '{tag}'. Expected one token with {expected}.")
    renamed = ((tokens, list(map(names.__getitem__, tags))) for _, tokens, tags in sentences)
    return [(tokens, to_iob2(tags) if entities else tags) for tokens, tags in renamed]


def _meanings(counts: Counter[str], source: str | Path, tag_names: Sequence[str] | None) -> dict[str, str]:
    """What each tag stands for: a number for its name, and a bare type among many `O`s for a token inside a span."""
    names = {tag: tag for tag in counts}
    if counts and all(tag.removeprefix("-").isdecimal() for tag in counts):
        numbers = sorted(map(int, counts))
        if tag_names is None or numbers[0] < 0 or numbers[-1] >= len(tag_names):
            raise WordlabError(
                f"The tags in {source} are numbers from {numbers[0]} to {numbers[-1]}, which do not show where "
                "entities start. Number them from 0 and name them all, as in 'data.tag_names=[O,B-PER,I-PER]'."
            )
        names = {tag: tag_names[int(tag)] for tag in counts}
    elif tag_names and (unnamed := set(counts) - set(tag_names)):
        raise WordlabError(
            f"The tags in {source} are names already, and data.tag_names lacks '{min(unnamed)}'. It is for tags "
            "that are numbers: set data.tag_names=null."
        )
    names = {tag: unicodedata.normalize("NFC", name) for tag, name in names.items()}
    types = set(names.values()) - {OUTSIDE}
    mostly_outside = counts and names[counts.most_common(1)[0][0]] == OUTSIDE
    if mostly_outside and not any(split_tag(name)[0] for name in types):
        if all(map(_POSITION_LAST.fullmatch, types)):  # PER-B
            return {tag: _POSITION_LAST.sub(r"\2-\1", name) for tag, name in names.items()}
        return {tag: f"I-{name}" if name in types else name for tag, name in names.items()}
    return names


def _read_lists(
    source: str | Path, encoding: str, text: Column, label: Column
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Sentences from records that hold a list of tokens and a list of tags."""
    wanted = tokens_and_tags(text, label)
    table = Table.read(source, encoding, wanted)
    for number, (tokens, tags) in table.cells(table.settle(wanted)) if table.first else []:
        place = table.place(number)
        if not isinstance(tokens, list) or not isinstance(tags, list) or None in tokens or None in tags:
            raise WordlabError(f"{place}: expected a list of tokens and a list of tags, with none missing.")
        if len(tokens) != len(tags):
            raise WordlabError(f"{place} has {len(tokens)} tokens but {len(tags)} tags.")
        if tokens:
            yield place, list(map(str, tokens)), [str(tag).strip() for tag in tags]
