"""The rows of a file with a token on each line, without its titles, header and comments."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, islice
from operator import itemgetter
from pathlib import Path
from statistics import mode

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES, HEAD, filled, find_dialect, find_header, note_title, split_line
from wordlab.text.files import format_suffix, read_short_lines
from wordlab.text.tables import Wanted, names_found
from wordlab.text.tags import split_tag

# A blank line, a row of empty cells in quotes, or the start of a document.
_BREAK = re.compile(r'$|""(\t"")+$|"?-DOCSTART-')
# "# sent_id = 1" is a comment. "#Paris B-LOC" and "# O" are tokens.
_COMMENT = re.compile(r"#\s*[\w. -]+ =( |$)|# *new(doc|par)\b|# +[^\s]+ +[^\t]*\t")
# A quote is a token like any other, unless a spreadsheet has put it there.
_QUOTED = re.compile(
    r"""(?<![^\t]) (
        "[^\t]+" \t "[^\t]+"                    # two cells in a row: all text is quoted
      | " ( [^"\t,;]* (""|[,;]) )+ [^"\t,;]* "  # one cell that had a reason
    ) (?![^\t])""",
    re.VERBOSE,
)


@dataclass
class TokenRows:
    """A file's rows, each with its line number and the number of its sentence."""

    path: str | Path
    rows: list[tuple[str, ...]]  # The garbage collector skips tuples, which halves the reading time.
    lines: list[int]
    sentences: list[int]
    names: list[str] = field(default_factory=list)  # the header, if there is one

    def keep(self, wanted: Sequence[bool]) -> None:
        self.rows = list(compress(self.rows, wanted))
        self.lines = list(compress(self.lines, wanted))
        self.sentences = list(compress(self.sentences, wanted))

    def column(self, index: int) -> list[str]:
        return list(map(itemgetter(index), self.rows))


def read_token_rows(path: str | Path, encoding: str, wanted: Sequence[Wanted]) -> TokenRows:
    """Rows of one length. A header counts only if it names the `wanted` columns."""
    table = _read_rows(path, encoding)
    table.names = _take_header(table, wanted)
    width = len(table.names) or _usual_width(table)
    _drop_free_comments(table, width)
    _fit_rows(table, width)
    return table


def _read_rows(path: str | Path, encoding: str) -> TokenRows:
    table = TokenRows(path, [], [], [])
    sentence, in_sentence = 0, False
    for number, raw in enumerate(_without_separators(path, encoding), start=1):
        line = raw.rstrip().lstrip(" ")
        if _BREAK.match(line):
            sentence, in_sentence = sentence + 1, False
        elif in_sentence or line[0] != "#" or not _COMMENT.match(line):
            # Empty cells at the end of a line stay: a column of notes is mostly empty.
            table.rows.append(tuple(_cells(raw.lstrip(" ") if "\t" in line else line)))
            table.lines.append(number)
            table.sentences.append(sentence)
            in_sentence = line[0] != "#" or in_sentence
    return table


def _without_separators(path: str | Path, encoding: str) -> list[str]:
    """The file's lines, with tabs in place of the commas or semicolons of a CSV file."""
    lines = list(read_short_lines(path, encoding))
    suffix, head = format_suffix(path), list(islice(filter(str.strip, lines), HEAD))
    spaced = suffix not in DELIMITED_SUFFIXES and 2 * sum(len(line.split()) > 1 for line in head) > len(head)
    if spaced or (dialect := find_dialect(head, suffix))["delimiter"] == "\t":
        return lines
    rows = (split_line(path, number, line.replace("\t", " "), dialect) for number, line in enumerate(lines, start=1))
    return list(map("\t".join, rows))


def _cells(line: str) -> list[str]:
    """Only tabs and plain spaces part columns: a token may hold a no-break space."""
    if "\t" not in line:
        return [cell for cell in line.split(" ") if cell]
    cells = next(csv.reader([line], delimiter="\t")) if '"' in line and _QUOTED.search(line) else line.split("\t")
    return [cell.strip(" ") for cell in cells] if " " in line else cells


def _usual_width(table: TokenRows) -> int:
    head = [row for row in table.rows[:HEAD] if not row[0].startswith("#")] or table.rows[:HEAD]
    return min(mode(map(len, head)), max(map(filled, head))) if head else 0


def _drop_free_comments(table: TokenRows, width: int) -> None:
    """Drops lines such as "# a note" and "#id=7" that stand before a sentence and are no token with its tag."""
    tags = {row[-1] for row in table.rows if row[0] != "#"}
    wanted = [True] * len(table.rows)
    for index, row in enumerate(table.rows):
        if row[0] == "#":
            is_token = len(row) == width and (row[-1] in tags or _is_tag(row[-1]))
        else:
            is_token = len(row) == width or not (row[0].startswith("#") and "=" in row[0])
        if not is_token:
            after_a_token = index > 0 and wanted[index - 1] and table.sentences[index - 1] == table.sentences[index]
            wanted[index] = after_a_token
    if not all(wanted):
        table.keep(wanted)


def _fit_rows(table: TokenRows, width: int) -> None:
    """Cuts off empty cells beyond the last column, and refuses any other misfit."""
    if width == 1:
        raise WordlabError(f"{table.path} has one column. Expected a token and its tag on each line.")
    for index, row in enumerate(table.rows):
        if len(row) != width:
            if len(row) < width or filled(row) > width:
                raise WordlabError(
                    f"{table.path}, line {table.lines[index]}: expected {width} columns, found {filled(row)}. "
                    "Each line holds a token and its tags; part them with tabs if a token holds a space."
                )
            table.rows[index] = row[:width]


def _is_tag(cell: str) -> bool:
    return cell == "#" or cell.isupper() or bool(split_tag(cell)[0])


def _take_header(table: TokenRows, wanted: Sequence[Wanted]) -> list[str]:
    """Removes a row that names the columns of tokens and tags, with any title above it, and returns it."""
    top = list(islice(zip(table.lines, table.rows, strict=True), HEAD))
    if (index := find_header(table.path, top, partial(names_found, wanted))) is None:
        return []
    for line, title in top[:index]:
        note_title(table.path, line, " ".join(title))
    header = table.rows[index]
    table.keep([at > index and row != header for at, row in enumerate(table.rows)])
    return list(header[: filled(header)])
