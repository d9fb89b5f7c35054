"""Lines of cells that are parted by tabs, semicolons or commas. Cells stay text: `NA` and `007` are not retyped."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.files import format_suffix, read_lines

log = logging.getLogger(__name__)

DELIMITED_SUFFIXES = {".csv", ".tsv"}
HEAD = 200
"""A file's layout is settled by this many lines."""
HEADER_WITHIN = 10
"""A header is looked for in this many rows."""
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""
NamesFound = Callable[[list[str]], int]
"""How many of the wanted columns a row names, or 0 if it is no header."""

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def read_rows(path: str | Path, encoding: str = "utf-8", names_found: NamesFound = lambda _: 0) -> Iterator[Row]:
    """A table's rows, all of one length, from its header on. Blank rows and titles are passed over."""
    sample = read_lines(path, encoding)
    head = list(islice(filter(str.strip, sample), HEAD))
    dialect = find_dialect(head, format_suffix(path), names_found, later=sample)
    rows = _parse(path, encoding, dialect)
    first = list(islice(rows, HEAD))
    start, width = _shape(first, names_found)
    for line, cells in first[:start]:
        note_title(path, line, " ".join(cells))
    for line, cells in chain(first[start:], rows):
        if len(cells) != width:
            if len(cells) < width or filled(cells) > width:
                raise WordlabError(
                    f"{path}, line {line}: expected {width} columns, found {len(cells)}. "
                    "A value that holds the separator needs double quotes around it."
                )
            del cells[width:]
        yield line, cells


def _parse(path: str | Path, encoding: str, dialect: Mapping[str, Any]) -> Iterator[Row]:
    reader = csv.reader((line.rstrip(" ") + "\n" for line in read_lines(path, encoding)), **dialect, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _misquoted(path, line, error) from None


def _shape(rows: list[Row], names_found: NamesFound) -> tuple[int, int]:
    """The row at which the table starts, and its number of columns.

    A title is one cell, or is narrower than the table and set off by a blank line, or stands above a sure header.
    """
    widths, lengths = [filled(cells) for _, cells in rows], [len(cells) for _, cells in rows]
    top = range(min(len(rows), HEADER_WITHIN))
    set_off = [at for at in top[1:] if rows[at][0] > rows[at - 1][0] + 1]
    for at in top:
        found, stands_out = names_found(rows[at][1]), at in set_off or max([0, *widths[:at]]) < max(2, widths[at])
        if found > 1 or (found and stands_out):  # One name is not sure: "1,text,Hello" may be data.
            return at, widths[at]
    wider = (at for at in set_off if lengths[at] > max(lengths[:at]) > 1)
    start = next(chain(wider, (at for at in top if widths[at] > 1)), 0)
    return start, min(lengths[start], max(widths)) if rows else 0


def filled(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def note_title(source: object, line: int, text: str) -> None:
    log.warning("%s, line %d: passing over %r as a title.", source, line, text.strip()[:40])


def find_dialect(
    head: list[str], suffix: str, names_found: NamesFound = lambda _: 0, later: Iterable[str] = ()
) -> dict[str, Any]:
    """The arguments for `csv.reader` that suit a file's first lines. Its `later` ones may show how TSV is quoted."""

    def fit(delimiter: str) -> float:
        """The share of rows that split into as many cells as the header, or as most rows."""
        rows = [cells for cells in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if filled(cells)]
        widths = Counter(map(len, rows))
        if header := next(filter(names_found, rows[:HEADER_WITHIN]), None):
            return widths[len(header)] / len(rows)
        width, count = widths.most_common(1)[0] if rows else (0, 0)
        return count / len(rows) if width > 1 and (suffix == ".csv" or 2 * count >= len(rows)) else 0

    delimiter = max("\t;,", key=fit)  # in a tie, as for "good;1,9", the comma is part of a cell
    if delimiter != "\t" or suffix == ".csv":
        return {"delimiter": delimiter, "skipinitialspace": True}
    quoted = _quoted_by_spreadsheet(chain(head, islice((line for line in later if '"' in line), HEAD)))
    return {"delimiter": "\t", "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE}


def _quoted_by_spreadsheet(lines: Iterable[str]) -> bool:
    """Programs write TSV with no quoting, so a quote is text. Spreadsheets quote whole cells, and for a reason."""
    text = "\n".join(map(str.rstrip, lines))
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    escapes = any(mark in cell for cell in cells for mark in '"\t\n')
    all_text = not any(re.search(r"[^\W\deE]", line) for line in rest.split("\n") if "\t" in line)  # as R writes
    return escapes or all_text or all("," in cell or ";" in cell for cell in cells)


def split_line(source: object, number: int, line: str, dialect: Mapping[str, Any]) -> list[str]:
    """The cells of a row of single words, where a quote that is open at the end of the line is a mistake."""
    try:
        return [cell.strip(" ") for cell in next(csv.reader([line.rstrip(" ")], **dialect, strict=True), [])]
    except csv.Error as error:
        raise _misquoted(source, number, error) from None


def split_lines(source: str | Path, lines: Mapping[int, str], width: int) -> list[Row]:
    """Numbered lines as rows: parted by a separator if that gives most of them `width` cells, or else by spaces.

    Blank rows and comments that begin with "# " are passed over.
    """
    lines = {number: line for number, line in lines.items() if line.strip(' \t,;"') and not line.startswith("# ")}
    head = list(islice(lines.values(), HEAD))
    dialect = find_dialect(head, format_suffix(source))
    if 2 * sum(filled(cells) >= width for cells in csv.reader(head, **dialect)) < len(head):
        return [(number, line.split()) for number, line in lines.items()]
    rows = ((number, split_line(source, number, line, dialect)) for number, line in lines.items())
    return [(number, cells[: filled(cells)]) for number, cells in rows]


def _misquoted(source: object, line: int, error: csv.Error) -> WordlabError:
    return WordlabError(
        f'{source}, line {line}: a double quote is out of place or left open ({error}). Inside quotes, write it as "".'
    )
