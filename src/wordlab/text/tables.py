"""A table from any source, and finding the columns that are wanted in it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from wordlab.errors import WordlabError, suggest
from wordlab.text.delimited import HEAD, numbers_columns, read_rows
from wordlab.text.numbers import is_number
from wordlab.text.records import Record, holds_records, read_records

Column = str | int | None
"""A column as a setting gives it: by name, by number from 1, or left to be found."""
_ABSENT = object()
_ROW_NAMES = {"", "id", "idx", "index", "unnamed: 0"}


class Wanted(NamedTuple):
    """A column to find: the setting that can name it, that setting's value, and its usual names.

    Those are patterns, the best first. If two columns fit the same one, the setting has to choose.
    """

    setting: str
    given: Column
    usual: Sequence[str]


def fold(name: str) -> str:
    """A name without what people do not see as a difference."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def names_found(wanted: Sequence[Wanted], cells: Sequence[str]) -> int:
    """How many wanted columns a row names, if it is a header: it holds the given names, or else all the usual ones."""
    names = set(map(fold, cells))
    given = [fold(column.given) in names for column in wanted if isinstance(column.given, str)]
    usual = [
        any(re.fullmatch("|".join(column.usual), name) for name in names)
        for column in wanted
        if not isinstance(column.given, str)
    ]
    return sum(given + usual) if all(given or usual) else 0


def _names_stand_over_numbers(rows: Sequence[Sequence[str]]) -> bool:
    if len(rows) < 3 or any(map(is_number, rows[0])):
        return False
    return any(all(map(is_number, column)) for column in zip(*rows[1:], strict=True))


def header_or_example(place: str, label: str, otherwise: str) -> WordlabError:
    """For a first row whose label occurs nowhere else."""
    return WordlabError(
        f"{place} may be a header or an example. If it is a header, set data.label='{label}'; if not, {otherwise}."
    )


@dataclass
class Table:
    """Rows of one length, which can be gone through once.

    Args:
        source: Where they are from.
        header: The names of the columns, if they have any.
        first: The first row under it, which is empty if there is none.
        rows: Each row, the first included, after its number.
        unit: What those numbers count.
    """

    source: str | Path
    header: list[str] | None
    first: Sequence[Any]
    rows: Iterable[tuple[int, Sequence[Any]]]
    unit: str = "line"

    @classmethod
    def read(cls, source: str | Path, encoding: str, wanted: Sequence[Wanted]) -> Self:
        """CSV, TSV, JSON, Parquet or a Hugging Face dataset. The first row is a header if there is a sign of it."""
        if holds_records(source):
            return cls.from_records(source, read_records(source, encoding))
        rows = read_rows(source, encoding, partial(names_found, wanted))
        head = list(islice(rows, HEAD))
        table = cls.from_rows(source, None, chain(head, rows))
        has_header = (
            any(isinstance(column.given, str) for column in wanted)
            or names_found(wanted, table.first)
            or numbers_columns(table.first)
            or _names_stand_over_numbers([cells for _, cells in head])
        )
        return table.with_header() if has_header else table

    @classmethod
    def from_records(cls, source: str | Path, records: Iterator[Record]) -> Self:
        head = list(islice(records, HEAD))
        names = list(dict.fromkeys(chain.from_iterable(head)))
        rows = ([record.get(name, _ABSENT) for name in names] for record in chain(head, records))
        return cls.from_rows(source, names, enumerate(rows, start=1), "record")

    @classmethod
    def from_rows(
        cls, source: str | Path, header: list[str] | None, rows: Iterator[tuple[int, Sequence[Any]]], unit: str = "line"
    ) -> Self:
        first = list(islice(rows, 1))
        return cls(source, header, first[0][1] if first else [], chain(first, rows), unit)

    def with_header(self) -> Self:
        """The table whose header is this one's first row. Files that were joined end to end repeat it."""
        may_recur = len(self.first) == 1  # as "text" does in a list of words
        rows = (row for row in islice(self.rows, 1, None) if may_recur or row[1] != self.first)
        return self.from_rows(self.source, [name.strip() for name in self.first], rows)

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def name(self, column: int) -> str:
        return self.header[column] if self.header else f"column {column + 1}"

    def find(self, wanted: Sequence[Wanted]) -> list[int | None]:
        """Each column by its setting, or else by a usual name, or else as the only one left."""
        found = [self._given(column) for column in wanted]
        for at, column in enumerate(wanted):
            if found[at] is None:
                found[at] = self._usual(column, taken=found)
        free = self.free(found)
        if len(free) == found.count(None) == 1:
            found[found.index(None)] = free[0]
        return found

    def free(self, taken: Sequence[int | None]) -> list[int]:
        """The other columns, but for those that only name the rows."""
        return [at for at in range(len(self.first)) if at not in taken and fold(self.name(at)) not in _ROW_NAMES]

    def _usual(self, column: Wanted, taken: Sequence[int | None]) -> int | None:
        for pattern in column.usual:
            fits = [at for at in self.free(taken) if self.header and re.fullmatch(pattern, fold(self.name(at)))]
            if len(fits) > 1:
                choices = " or ".join(f"{at + 1} ('{self.name(at)}')" for at in fits)
                raise WordlabError(f"{self.source}: set {column.setting} to the right column, which may be {choices}.")
            if fits:
                return fits[0]
        return None

    def settle(self, wanted: Sequence[Wanted], found: Sequence[int | None] | None = None) -> list[int]:
        """The columns that were found, or an error that asks for the others."""
        found = found or self.find(wanted)
        columns = [index for index in found if index is not None]
        if len(set(columns)) < len(wanted):
            missing = [column for column, index in zip(wanted, found, strict=True) if index is None] or wanted
            cells = ", ".join(f"{n} is '{cell[:30]}'" for n, cell in enumerate((self.header or self.first)[:20], 1))
            raise WordlabError(
                f"{self.source}: set {' and '.join(column.setting for column in missing)} to the right column, "
                f"by its number or by its name in a header. In the first row, {cells}."
            )
        return columns

    def _given(self, column: Wanted) -> int | None:
        setting, given, names = f"{self.source}: {column.setting}", column.given, self.header or []
        if isinstance(given, str):
            folded = list(map(fold, names))
            if fold(given) not in folded:
                advice = suggest(given, names) if names else "There is no header, so give its number."
                raise WordlabError(f"{setting}: there is no column '{given}'. {advice}")
            return names.index(given) if given in names else folded.index(fold(given))
        if given is not None and not 1 <= given <= len(self.first):
            raise WordlabError(f"{setting}: there is no column {given}. They go from 1 to {len(self.first)}.")
        return None if given is None else given - 1

    def cells(self, columns: Sequence[int]) -> Iterator[tuple[int, list[Any]]]:
        """Each row's number, and its values in these columns."""
        for number, row in self.rows:
            cells = [row[column] for column in columns]
            if _ABSENT in cells:
                raise WordlabError(f"{self.place(number)} has no '{self.name(columns[cells.index(_ABSENT)])}'.")
            yield number, cells

    def texts(self, columns: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        """Like `cells`, with single values as the text that a CSV file would hold."""
        for number, cells in self.cells(columns):
            yield number, [cell.strip() if isinstance(cell, str) else self._text(number, cell) for cell in cells]

    def _text(self, number: int, value: object) -> str:
        if isinstance(value, list | dict | bytes):
            raise WordlabError(f"{self.place(number)}: expected one text or number, and found {str(value)[:60]}.")
        if value is None or value != value:  # Tables written from pandas hold NaN for a missing value.
            return ""
        return str(value).lower() if isinstance(value, bool) else str(value)
