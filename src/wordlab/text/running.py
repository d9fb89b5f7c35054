"""Running text, from a plain file or from a table's column."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES, HEADER_WITHIN
from wordlab.text.files import format_suffix, read_blocks
from wordlab.text.records import holds_records
from wordlab.text.tables import Column, Table, Wanted, fold

LONGEST_RUN = 1 << 26
"""The most characters in a row with no white space."""
TEXT_NAMES = ["text", "sentence", "content", "tokens"]


def is_table(source: str | Path, encoding: str, column: Column) -> bool:
    """By its name, or because it has the column that was asked for: Excel saves a table with tabs as .txt."""
    if holds_records(source) or format_suffix(source) in DELIMITED_SUFFIXES:
        return True
    if column is None:
        return False
    lines = next(read_blocks(source, encoding, 1 << 16), "").splitlines()[:HEADER_WITHIN]
    if isinstance(column, int):
        return any("\t" in line.strip() for line in lines)
    return any(fold(column) == fold(cell.strip(' "')) for line in lines for cell in re.split("[\t;,]", line))


def running_text(source: str | Path, encoding: str, column: Column, block: int) -> Iterator[str]:
    """One source's text in pieces that end at white space: cells, or about `block` characters. The last ends a line."""
    if is_table(source, encoding, column):
        yield from _cells(source, encoding, column)
        return
    rest, last = "", "\n"
    for read in read_blocks(source, encoding, block):
        text, last = rest + read, read[-1:]
        cut = max(map(text.rfind, " \n\t")) + 1
        rest = text[cut:]
        if len(rest) > LONGEST_RUN:
            raise WordlabError(f"{source} has over {LONGEST_RUN:,} characters in a row with no space or line end.")
        yield text[:cut]
    yield rest + "\n" * (last != "\n")


def _cells(source: str | Path, encoding: str, column: Column) -> Iterator[str]:
    wanted = [Wanted("data.text", column, TEXT_NAMES)]
    table = Table.read(source, encoding, wanted)
    for number, (cell,) in table.cells(table.settle(wanted)) if table.first else []:
        if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
            cell = " ".join(cell)
        if not isinstance(cell, str | None) or "\0" in (cell or ""):
            raise WordlabError(f"{table.place(number)}: {cell!r:.40} is not text. Choose the column with data.text.")
        yield (cell or "").replace("\r\n", "\n").removesuffix("\n") + "\n"
