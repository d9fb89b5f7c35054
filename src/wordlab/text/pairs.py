"""Sentences and their translations, from two aligned files or from a table."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.files import format_suffix, read_lines
from wordlab.text.records import TABLE_SUFFIXES, find_column, is_hub, read_records, read_rows

log = logging.getLogger(__name__)

Pair = tuple[str, str]
Column = str | int | None
Table = tuple[str, list[str], Sequence[Sequence[Any]]]
"""Where the rows are from, the names of the columns, and the rows."""

SOURCE_NAMES = ["source", "src", "text", "input", "original", "sentence"]
TARGET_NAMES = ["target", "tgt", "trg", "translation", "output", "reference", "label"]
LANGUAGES = """arabic bengali chinese czech danish dutch english finnish french german greek hebrew hindi
    hungarian indonesian italian japanese korean latin norwegian persian polish portuguese romanian russian
    spanish swahili swedish thai turkish ukrainian vietnamese deutsch français español italiano português
    ara ces deu eng fra fre ger hin ita jpn kor nld pol por rus spa tur zho""".split()  # noqa: SIM905
LAYOUTS = (
    "Give a file with a tab between each sentence and its translation, a .csv file, "
    "or two aligned files, as in 'data.train=[train.de,train.en]'."
)
_LANGUAGE_CODE = re.compile(r"[a-z]{2}([-_][a-z]{2,4})?")


def read_pairs(
    sources: Sequence[str | Path],
    encoding: str = "utf-8",
    text: Column = None,
    label: Column = None,
    directions: set[Pair] | None = None,
) -> list[Pair]:
    """The pairs in two aligned files, or in any number of tables. A pair that is all blank is no pair.

    Args:
        sources: Files or Hugging Face datasets.
        encoding: The files' encoding, if they have no byte order mark.
        text: The source column, by name or by number from 1. Aligned files are columns named by suffix.
        label: The target column, likewise.
        directions: The source and target names of the data read so far. It is added to.
    """
    directions = set() if directions is None else directions
    aligned = _read_aligned(sources, encoding)
    tables = [aligned] if aligned else (_read_table(source, encoding, [text, label]) for source in sources)
    pairs = []
    for place, names, rows in tables:
        if rows:
            first, second = _choose_columns(place, names, text, label)
            _note_direction(place, names[first], names[second], directions)
            pairs += [(_as_text(row[first], place), _as_text(row[second], place)) for row in rows]
    return [pair for pair in pairs if any(pair)]


def _note_direction(place: str, source: str, target: str, directions: set[Pair]) -> None:
    direction = source.casefold(), target.casefold()
    if direction[::-1] in directions - {direction}:
        raise WordlabError(
            f"{place}: this goes from {source} to {target}, and the other data goes the other way. "
            "Put them in the same order, or name the source with data.text."
        )
    if direction not in directions:
        log.info("%s: translating from %s to %s.", place, source, target)
    directions.add(direction)


def _read_aligned(sources: Sequence[str | Path], encoding: str) -> Table | None:
    if len(sources) != 2 or any(is_hub(s) or format_suffix(s) in TABLE_SUFFIXES for s in sources):
        return None
    sides = [list(read_lines(source, encoding, newline="\n")) for source in sources]
    if all(_has_tabs(lines, share=1) for lines in sides):
        return None  # two tables, whatever they are called
    common = min(map(len, sides))
    if any(line.strip() for lines in sides for line in lines[common:]):
        raise WordlabError(
            f"{sources[0]} has {len(sides[0]):,} lines and {sources[1]} has {len(sides[1]):,}. "
            "Aligned files need the same number: each line is the translation of its partner."
        )
    names = [format_suffix(source).removeprefix(".") for source in sources]
    if len(set(names) - {"", "txt"}) < 2:
        names = [str(source) for source in sources]
    return f"{sources[0]} and {sources[1]}", names, list(zip(*sides, strict=False))


def _read_table(source: str | Path, encoding: str, settings: Sequence[Column]) -> Table:
    if is_hub(source) or format_suffix(source) in TABLE_SUFFIXES - {".csv", ".tsv"}:
        records = [dict(_flatten(record)) for record in read_records(source, encoding)]
        names = list(dict.fromkeys(name for record in records for name in record))
        return str(source), names, [[record.get(name) for name in names] for record in records]
    if format_suffix(source) not in TABLE_SUFFIXES and not _has_tabs(read_lines(source, encoding), share=0.5):
        # One language of two aligned files must not be split at its commas.
        raise WordlabError(f"{source} has one column. {LAYOUTS}")
    rows = list(read_rows(source, encoding))
    first = [cell.strip() for cell in rows[0]] if rows else []
    known = {*SOURCE_NAMES, *TARGET_NAMES, *LANGUAGES}
    usual = [name for name in map(str.casefold, first) if name in known or _LANGUAGE_CODE.fullmatch(name)]
    if len(usual) >= 2 or any(isinstance(setting, str) for setting in settings):
        return str(source), first, rows[1:]
    return str(source), [f"column {number}" for number in range(1, len(first) + 1)], rows


def _has_tabs(lines: Iterable[str], share: float) -> bool:
    """Whether at least this share of the lines that are not blank hold a tab."""
    tabbed = ["\t" in line for line in lines if line.strip()]
    return sum(tabbed) >= share * len(tabbed)


def _flatten(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Hugging Face keeps the languages of a pair inside one column, as {"de": ..., "en": ...}."""
    for name, value in record.items():
        yield from value.items() if isinstance(value, dict) else [(name, value)]


def _choose_columns(place: str, names: list[str], text: Column, label: Column) -> tuple[int, int]:
    if len(names) < 2:
        raise WordlabError(f"{place} has one column. {LAYOUTS}")
    first = _find(place, names, text, "data.text")
    second = _find(place, names, label, "data.label")
    free = [index for index in range(len(names)) if index not in (first, second)]
    if first is None:
        first = next((index for index in free if names[index].casefold() in SOURCE_NAMES), None)
    if second is None:
        second = next((index for index in free if names[index].casefold() in TARGET_NAMES), None)
    if len(names) == 2:
        first = (1 if second == 0 else 0) if first is None else first
        second = 1 - first if second is None else second
    if first is None or second is None or first == second:
        raise WordlabError(
            f"{place}: set data.text to the source column and data.label to the target column, by name or by "
            f"number from 1. Its columns are: {', '.join(names)}."
        )
    return first, second


def _find(place: str, names: list[str], wanted: Column, setting: str) -> int | None:
    if isinstance(wanted, str):
        return names.index(find_column(names, wanted, [], setting))
    if wanted is not None and not 1 <= wanted <= len(names):
        raise WordlabError(f"{place}: {setting}={wanted}, but the columns go from 1 to {len(names)}.")
    return None if wanted is None else wanted - 1


def _as_text(value: Any, place: str) -> str:
    if isinstance(value, list | dict):
        raise WordlabError(f"{place}: expected a sentence in each column, but found {str(value)[:60]}.")
    return "" if value is None else str(value).strip()
