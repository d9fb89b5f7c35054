"""Lines of cells that are parted by tabs, semicolons or commas. Cells stay text: `NA` and `007` are not retyped."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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

Row = tuple[int, Sequence[str]]
"""The line that a row starts on, and its cells."""
NamesFound = Callable[[Sequence[str]], int]
"""How many of the wanted columns a row names, or 0 if it is no header."""

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def read_rows(path: str | Path, encoding: str = "utf-8", names_found: NamesFound = lambda _: 0) -> Iterator[Row]:
    """A table's rows, all of one length, from its header on. Blank rows and titles are passed over."""
    sample = read_lines(path, encoding)
    head = list(islice(filter(str.strip, sample), HEAD))
    dialect = find_dialect(head, format_suffix(path), names_found, later=sample)
    rows = _parse(path, encoding, dialect)
    first = list(islice(rows, HEAD))
    if not first:
        return
    if (start := find_header(path, first, names_found)) is not None:
        width = filled(first[start][1])
    else:
        start = _after_titles(first)
        width = min(len(first[start][1]), max(filled(cells) for _, cells in first))
    for line, cells in first[:start]:
        note_title(path, line, " ".join(cells))
    for line, cells in chain(first[start:], rows):
        if len(cells) != width:
            if len(cells) < width or filled(cells) > width:
                raise WordlabError(
                    f"{path}, line {line}: expected {width} columns, found {len(cells)}. "
                    "A value that holds the separator needs double quotes around it, and a header names every column."
                )
            cells = cells[:width]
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


def find_header(path: str | Path, rows: Sequence[Row], names_found: NamesFound) -> int | None:
    """Which of the first rows names the columns. Those above it are titles, so they must not look like data."""
    for at, (line, cells) in enumerate(rows[:HEADER_WITHIN]):
        if not (found := names_found(cells)):
            continue
        as_wide = sum(filled(above) >= filled(cells) for _, above in rows[:at])
        if not as_wide or _is_set_off(rows, at):
            return at
        if found == 1 and filled(cells) > 1:
            continue  # "1,text,Hello" is data
        if as_wide == 1:
            return at  # "Reviews, May" is a title, though it splits in two
        raise WordlabError(
            f"{path}, line {line}, looks like a header, but the rows above it look like data. If it is the header, "
            "put a blank line above it. If not, give the file a header as its first line."
        )
    return None


def _after_titles(rows: Sequence[Row]) -> int:
    """With no header to go by, a title is one cell, or is narrower than the table and has a blank line under it."""
    lengths = [len(cells) for _, cells in rows[:HEADER_WITHIN]]
    for at in range(1, len(lengths)):
        if _is_set_off(rows, at) and lengths[at] > max(lengths[:at]) > 1:
            return at
    return next((at for at in range(len(lengths)) if filled(rows[at][1]) > 1), 0)


def _is_set_off(rows: Sequence[Row], at: int) -> bool:
    return rows[at][0] > rows[at - 1][0] + 1


def numbers_columns(cells: Sequence[str]) -> bool:
    """Whether this is the header that pandas gives columns with no names: 0, 1, 2..., after one cell for the index."""
    names = list(cells[1:] if cells and not cells[0] else cells)
    return len(cells) > 1 and names == list(map(str, range(len(names))))


def filled(cells: Sequence[str]) -> int:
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
    if suffix != ".csv" and fit("\t") >= 0.5:
        delimiter = "\t"  # Prose holds commas, but seldom tabs: a row with one too many must not change the layout.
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


def split_lines(source: str | Path, lines: Mapping[int, str], width: int) -> list[tuple[int, list[str]]]:
    """Numbered lines as rows: parted by a separator if that gives most of them `width` cells, or else by spaces.

    Blank rows, comments that begin with "# " and pandas' column numbers are passed over.
    """
    lines = {number: line for number, line in lines.items() if line.strip(' \t,;"') and not line.startswith("# ")}
    head = list(islice(lines.values(), HEAD))
    dialect = find_dialect(head, format_suffix(source))
    if 2 * sum(filled(cells) >= width for cells in csv.reader(head, **dialect)) < len(head):
        rows = [(number, line.replace('"', "").split()) for number, line in lines.items()]  # R quotes every word
    else:
        rows = [(number, split_line(source, number, line, dialect)) for number, line in lines.items()]
    return [(number, cells[: filled(cells)]) for number, cells in rows if not numbers_columns(cells)]


def _misquoted(source: object, line: int, error: csv.Error) -> WordlabError:
    return WordlabError(
        f'{source}, line {line}: a double quote is out of place or left open ({error}). Inside quotes, write it as "".'
    )
