"""Texts with a label each, from tables or fastText's format."""

import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.files import read_lines
from wordlab.text.labels import NUMBER
from wordlab.text.records import find_column, is_delimited, read_records, read_rows

log = logging.getLogger(__name__)

TEXT_NAMES = ["text", "sentence", "review", "question", "content", "document", "comment", "tweet", "word"]
LABEL_NAMES = ["label", "labels", "class", "category", "target", "sentiment", "score", "rating"]
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.00?")  # One export writes 1, the next 1.0.

Column = str | int | None


def read_labelled(
    source: str | Path, encoding: str = "utf-8", text: Column = None, label: Column = None
) -> list[tuple[str, str]]:
    """Each text with its label, both as strings.

    Args:
        source: CSV, TSV, JSON Lines, Parquet, fastText's format or a Hugging Face dataset.
        encoding: The encoding of a text file that has no byte order mark.
        text: The column of texts, by name or by number from 1. Found if None.
        label: The column of labels, likewise.
    """
    pairs: Iterator[tuple[Any, Any]]
    if not is_delimited(source):
        pairs = _from_records(source, encoding, text, label)
    elif _FASTTEXT_LABEL.search(next(filter(str.strip, read_lines(source, encoding)), "")):
        pairs = _from_fasttext(source, encoding)
    else:
        pairs = _from_table(source, encoding, text, label)
    examples = []
    for number, (words, value) in enumerate(pairs, start=1):
        if isinstance(value, list | dict) or isinstance(words, list | dict):
            raise WordlabError(f"{source}, example {number}: expected one text and one label, and found a list.")
        words, name = _as_text(words), unicodedata.normalize("NFC", _as_text(value))
        if whole := _WHOLE_NUMBER.fullmatch(name):
            name = whole[1]
        if not name:
            raise WordlabError(f"{source}, example {number} ('{words[:40]}') has no label.")
        examples.append((words, name))
    return examples


def _as_text(value: object) -> str:
    if value is None or value != value:  # Tables written from pandas hold NaN for a missing value.
        return ""
    return json.dumps(value) if isinstance(value, bool) else str(value).strip()


def _from_fasttext(path: str | Path, encoding: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            if len(labels := _FASTTEXT_LABEL.findall(line)) != 1:
                raise WordlabError(f"{path}, line {number}: expected one __label__, found {len(labels)}.")
            yield _FASTTEXT_LABEL.sub("", line), labels[0]


def _from_records(source: str | Path, encoding: str, text: Column, label: Column) -> Iterator[tuple[Any, Any]]:
    records = read_records(source, encoding)
    if (first := next(records, None)) is not None:
        text_key, label_key = _choose_columns(source, list(first), text, label)
        for number, record in enumerate(chain([first], records), start=1):
            if text_key not in record:
                raise WordlabError(f"{source}, example {number} has no '{text_key}'.")
            yield record[text_key], record.get(label_key)


def _from_table(path: str | Path, encoding: str, text: Column, label: Column) -> Iterator[tuple[str, str]]:
    if not (rows := list(read_rows(path, encoding))):
        return
    header = [cell.strip() for cell in rows[0]]
    if len(header) < 2:
        raise WordlabError(f"{path} has one column. Expected texts and labels in CSV, TSV or fastText's format.")
    known = {*TEXT_NAMES, *LABEL_NAMES} & {cell.casefold() for cell in header}
    if isinstance(text, str) or isinstance(label, str) or len(known) > 1:
        has_header = True
    else:
        has_header = _starts_with_header(path, rows, label - 1 if label and 0 < label <= len(header) else None)
    names = header if has_header else [str(number + 1) for number in range(len(header))]
    if len(names) == 2 and text is None and label is None and not (has_header and known):
        label = _label_of_two(rows[has_header:]) + 1
    text_at, label_at = map(names.index, _choose_columns(path, names, text, label))
    if not has_header or len(known) < 2:
        first = "is a header" if has_header else "is data"
        log.info(
            "%s: texts from column %d, labels from column %d; the first row %s.",
            path,
            text_at + 1,
            label_at + 1,
            first,
        )
    for row in rows:
        if not has_header or row != rows[0]:  # Files that were joined end to end repeat their header.
            yield row[text_at], row[label_at]


def _label_of_two(rows: list[list[str]]) -> int:
    """Of two columns, labels are the one with numbers, or else with fewer different values, or shorter ones."""

    def rank(at: int) -> tuple[bool, int, int]:
        values = {row[at].strip() for row in rows}
        return 2 * sum(map(_is_numeric, values)) <= len(values), len(values), sum(map(len, values))

    return min((1, 0), key=rank)


def _starts_with_header(path: str | Path, rows: list[list[str]], label_at: int | None) -> bool:
    """Whether the first row names the columns. Refuses a table that could be read either way."""
    if label_at is None and len(rows[0]) > 2:
        return not any(map(_is_numeric, rows[0]))
    column = _label_of_two(rows[1:] if len(rows) > 3 else rows) if label_at is None else label_at
    first, rest = rows[0][column].strip(), Counter(row[column].strip() for row in rows if row != rows[0])
    if _is_numeric(first) or first in rest or max(len(cell.split()) for cell in rows[0]) > 3:
        return False
    named = any(cell.strip().casefold() in (*TEXT_NAMES, *LABEL_NAMES) for cell in rows[0])
    stands_out = len(rows) > 20 and min(rest.values(), default=1) > 1
    if named or stands_out or (rest and all(map(_is_numeric, rest))):
        return True
    if label_at is None:
        raise WordlabError(
            f"{path}: the first row may be a header or an example. If it is a header, set data.label='{first}'; "
            f"if not, set data.label={column + 1}."
        )
    return False


def _is_numeric(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip()))


def _choose_columns(source: str | Path, names: list[str], text: Column, label: Column) -> tuple[str, str]:
    """With one of the two columns settled, the other is looked for among the rest."""

    def find(wanted: Column, usual: list[str], setting: str, taken: str | None) -> str:
        among = names if wanted is not None else [name for name in names if name != taken]
        return find_column(among, wanted, usual, f"{setting} (for {source})")

    if label is not None or (text is None and {name.casefold() for name in names} & {*LABEL_NAMES}):
        label_key = find(label, LABEL_NAMES, "data.label", None)
        text_key = find(text, TEXT_NAMES, "data.text", label_key)
    else:
        text_key = find(text, TEXT_NAMES, "data.text", None)
        label_key = find(label, LABEL_NAMES, "data.label", text_key)
    if text_key == label_key:
        raise WordlabError(f"{source}: data.text and data.label are both the column '{text_key}'.")
    return text_key, label_key
