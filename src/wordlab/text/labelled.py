"""Texts with a label each, from tables or fastText's format."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.files import read_lines
from wordlab.text.numbers import is_number
from wordlab.text.records import holds_records
from wordlab.text.tables import Column, Table, Wanted, fold, header_or_example

log = logging.getLogger(__name__)

TEXT_NAMES = ["text", "sentence|review|question|content|document|comment|tweet", "word"]
LABEL_NAMES = ["labels?", "class|category|target|sentiment|score|rating"]
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # One export writes 1, the next 1.0.


def read_labelled(
    source: str | Path,
    encoding: str = "utf-8",
    text: Column = None,
    label: Column = None,
    places: dict[str, str] | None = None,
) -> list[tuple[str, str]]:
    """Each text with its label, both as strings.

    Args:
        source: CSV, TSV, JSON, Parquet, fastText's format or a Hugging Face dataset.
        encoding: The encoding of a text file that has no byte order mark.
        text: The column of texts, by name or by number from 1. Found if None.
        label: The column of labels, likewise.
        places: For messages, the file and line where each label was first seen. It is added to.
    """
    places = {} if places is None else places
    first_line = "" if holds_records(source) else next(filter(str.strip, read_lines(source, encoding)), "")
    if _FASTTEXT_LABEL.search(first_line):
        table, columns = Table.from_rows(source, None, _fasttext_rows(source, encoding)), [0, 1]
    else:
        table, columns = _read_table(source, encoding, text, label)
    examples = []
    for number, (words, name) in table.texts(columns):
        if not name:
            raise WordlabError(f"{table.place(number)} ('{words[:40]}') has no label.")
        whole = _WHOLE_NUMBER.fullmatch(name)
        name = whole[1] if whole else unicodedata.normalize("NFC", name)
        if name not in places:
            places[name] = table.place(number)
        examples.append((words, name))
    return examples


def _fasttext_rows(path: str | Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            if len(labels := _FASTTEXT_LABEL.findall(line)) != 1:
                raise WordlabError(f"{path}, line {number}: expected one __label__, found {len(labels)}.")
            if re.search("[,;]", labels[0]) and not is_number(labels[0]):
                raise WordlabError(f"{path}, line {number}: a space or a tab must follow the __label__, not , or ;")
            yield number, [_FASTTEXT_LABEL.sub("", line), labels[0]]


def _read_table(source: str | Path, encoding: str, text: Column, label: Column) -> tuple[Table, list[int]]:
    """The table, and its columns of texts and labels."""
    wanted = [Wanted("data.text", text, TEXT_NAMES), Wanted("data.label", label, LABEL_NAMES)]
    table = Table.read(source, encoding, wanted)
    if not table.first:
        return table, []
    if len(table.first) == 1:
        table = _split_at_space(table, label)
    table.rows = list(table.rows)
    rows = [cells for _, cells in table.rows]
    if not table.header and _starts_with_header(table.place(table.rows[0][0]), rows, table.find(wanted)[1]):
        table, rows = table.with_header(), rows[1:]
    found = table.find(wanted)
    if found == [None, None] and len(table.first) == 2 and not holds_records(source):
        found = [0, 1] if _label_of_two(rows) == 1 else [1, 0]
    columns = table.settle(wanted, found)
    log.info("%s: texts from %s, labels from %s.", source, *map(table.name, columns))
    return table, columns


def _split_at_space(table: Table, label: Column) -> Table:
    """Any prose has a first and a last word, so this layout is never guessed."""
    if table.header or label not in (1, 2):
        raise WordlabError(
            f"{table.source} has one column. Expected texts and labels in CSV, TSV or fastText's format. If the "
            "label is the first word of each line, set data.label=1; if it is the last, data.label=2."
        )
    split = str.partition if label == 1 else str.rpartition
    return Table.from_rows(table.source, None, ((n, split(line.strip(), " ")[::2]) for n, (line,) in table.rows))


def _label_of_two(rows: Sequence[Sequence[str]]) -> int:
    """Of two columns, labels are the one with numbers, or else with fewer different values, or shorter ones."""

    def rank(at: int) -> tuple[bool, int, int]:
        values = {row[at].strip() for row in rows}
        return 2 * sum(map(is_number, values)) <= len(values), len(values), sum(map(len, values))

    return min((1, 0), key=rank)


def _starts_with_header(place: str, rows: Sequence[Sequence[str]], label_at: int | None) -> bool:
    """Whether a first row that lacks the usual names is a header. Refuses a table that could be read either way."""
    if label_at is None and len(rows[0]) > 2:
        return not any(map(is_number, rows[0]))
    column = _label_of_two(rows[1:] if len(rows) > 3 else rows) if label_at is None else label_at
    first, rest = rows[0][column].strip(), Counter(row[column].strip() for row in rows if row != rows[0])
    if is_number(first) or first in rest or not first or not rest:
        return False
    if any(re.fullmatch("|".join(TEXT_NAMES + LABEL_NAMES), fold(cell)) for cell in rows[0]):
        return True
    if len(rows) > 20 and min(rest.values()) > 1:  # Every other label is used again.
        raise header_or_example(place, first, "put a header above it")
    if label_at is None and max(len(cell.split()) for cell in rows[0]) <= 3:
        raise header_or_example(place, first, f"set data.label={column + 1}")
    return False
