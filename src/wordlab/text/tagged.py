"""Tagged sentences from any source, with entity tags brought to IOB2."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.columns import TAG_NAMES, TOKEN_NAMES, read_columns
from wordlab.text.records import find_column, is_delimited, read_records
from wordlab.text.tags import marks_spans, split_tag, to_iob2


def read_tagged(
    source: str | Path,
    encoding: str = "utf-8",
    text: str | int | None = None,
    label: str | int | None = None,
    tag_names: Sequence[str] | None = None,
) -> list[tuple[list[str], list[str]]]:
    """The tokens and tags of each sentence.

    Args:
        source: CoNLL columns, CoNLL-U, JSON Lines, Parquet or a Hugging Face dataset.
        encoding: The encoding of a text file that has no byte order mark.
        text: The column of tokens. Found if None.
        label: The column of tags. Found if None.
        tag_names: What tags that are given as 0, 1, 2... stand for.
    """
    read = read_columns if is_delimited(source) else _read_lists
    sentences = list(read(source, encoding, text, label))
    distinct = {tag for _, _, tags in sentences for tag in tags}
    if distinct and all(tag.isdecimal() for tag in distinct):
        if tag_names is None or max(map(int, distinct)) >= len(tag_names):
            raise WordlabError(
                f"The tags in {source} are numbers up to {max(map(int, distinct))}, which do not show where "
                "entities start. Name them all in order, as in 'data.tag_names=[O,B-PER,I-PER]'."
            )
        sentences = [(place, tokens, [tag_names[int(n)] for n in tags]) for place, tokens, tags in sentences]
        distinct = {tag_names[int(number)] for number in distinct}

    entities = marks_spans(distinct)
    if misfits := {tag for tag in distinct if not tag or (entities and not split_tag(tag)[0])}:
        place, token, tag = next(
            (place, token, tag)
            for place, tokens, tags in sentences
            for token, tag in zip(tokens, tags, strict=True)
            if tag in misfits
        )
        expected = "O or a tag such as B-LOC, like the others" if entities else "a tag"
        raise WordlabError(f"{place}: '{token}' is tagged '{tag}'. Expected {expected}.")
    return [(tokens, to_iob2(tags) if entities else tags) for _, tokens, tags in sentences]


def _read_lists(
    source: str | Path, encoding: str, text: str | int | None, label: str | int | None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Sentences from records that hold a list of tokens and a list of tags."""
    for number, record in enumerate(read_records(source, encoding), start=1):
        place = f"{source}, record {number}"
        tokens: Any = record[find_column(record, text, TOKEN_NAMES, f"data.text (for {place})")]
        tags: Any = record[find_column(record, label, TAG_NAMES, f"data.label (for {place})")]
        if not isinstance(tokens, list) or not isinstance(tags, list) or None in tokens or None in tags:
            raise WordlabError(f"{place}: expected a list of tokens and a list of tags, with none missing.")
        if len(tokens) != len(tags):
            raise WordlabError(f"{place} has {len(tokens)} tokens but {len(tags)} tags.")
        if tokens:
            yield place, list(map(str, tokens)), [str(tag).strip() for tag in tags]
