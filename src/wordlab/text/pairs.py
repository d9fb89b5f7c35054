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

# What a header may call a column. Either side's name may be part of a longer one, as in `source_text`.
SIDES = {
    "source": re.compile(r"(\w+_)?(source|src|input|original)([_ ]\w+)?|text|sentence"),
    "target": re.compile(r"(\w+_)?(target|tgt|trg|translation|output|reference)([_ ]\w+)?|label"),
}
LANGUAGE_NAME = re.compile(
    """arabic|bengali|chinese|czech|danish|dutch|english|finnish|french|german|greek|hebrew|hindi|hungarian
    |indonesian|italian|japanese|korean|latin|norwegian|persian|polish|portuguese|romanian|russian|spanish
    |swahili|swedish|thai|turkish|ukrainian|vietnamese|deutsch|français|español|italiano|português""",
    re.VERBOSE,
)
LANGUAGE_CODE = re.compile(
    r"""(ar|bg|bn|ca|cs|da|de|el|en|es|et|fa|fi|fr|he|hi|hr|hu|id|it|ja|ko|lt|lv|nl|no|pl|pt|ro|ru|sk|sl|sr|sv|sw
    |ta|th|tr|uk|ur|vi|zh|ara|ces|deu|eng|fra|hin|ita|jpn|kor|nld|pol|por|rus|spa|tur|zho)([-_]\w{2,4})?""",
    re.VERBOSE,
)
LAYOUTS = (
    "Give a file with a tab between each sentence and its translation, a .csv file, "
    "or two aligned files, as in 'data.train=[train.de,train.en]'."
)


def read_pairs(
    sources: Sequence[str | Path],
    encoding: str = "utf-8",
    text: Column = None,
    label: Column = None,
    directions: list[Pair] | None = None,
) -> list[Pair]:
    """The pairs in two aligned files, or in any number of tables. A pair that is all blank is no pair.

    Args:
        sources: Files or Hugging Face datasets.
        encoding: The files' encoding, if they have no byte order mark.
        text: A table's source column, by name or by number from 1. Aligned files come source first,
            unless this is the part by which their names differ.
        label: The target column, likewise.
        directions: The source and target names of the data read so far. It is added to.
    """
    directions = [] if directions is None else directions
    tables: Iterable[Table]
    if aligned := _read_aligned(sources, encoding):
        tables = [aligned]
        text, label = (
            name if isinstance(name, str) and name.casefold() in aligned[1] else None for name in (text, label)
        )
    else:
        tables = (_read_table(source, encoding, [text, label]) for source in sources)
    pairs = []
    for place, names, rows in tables:
        if rows:
            first, second = _choose_columns(place, names, text, label)
            _note_direction(place, names[first], names[second], directions)
            pairs += [(_as_text(row[first], place), _as_text(row[second], place)) for row in rows]
    return [pair for pair in pairs if any(pair)]


def _note_direction(place: str, source: str, target: str, directions: list[Pair]) -> None:
    direction = source.casefold(), target.casefold()
    if direction in directions:
        return
    if direction[::-1] in directions:
        raise WordlabError(
            f"{place}: this goes from {source} to {target}, and the training data goes the other way. "
            "Put them in the same order, or name the source with data.text."
        )
    log.info("%s: translating from %s to %s.", place, source, target)
    if not source.startswith("column "):
        directions.append(direction)


def _read_aligned(sources: Sequence[str | Path], encoding: str) -> Table | None:
    if len(sources) != 2 or any(is_hub(s) or format_suffix(s) in TABLE_SUFFIXES for s in sources):
        return None
    sides = [list(read_lines(source, encoding, newline="\n")) for source in sources]
    sides = [lines[0].split("\r") if len(lines) == 1 else lines for lines in sides]  # a file with only CRs
    if all(map(_mostly_tabs, sides)):
        return None  # two tables, whatever they are called
    common = min(map(len, sides))
    if any(line.strip() for lines in sides for line in lines[common:]):
        raise WordlabError(
            f"{sources[0]} has {len(sides[0]):,} lines and {sources[1]} has {len(sides[1]):,}. "
            "Aligned files need the same number: each line is the translation of its partner."
        )
    first, second = (re.findall(r"[^\W_]+", str(source).casefold()) for source in sources)
    differing = [[a, b] for a, b in zip(first, second, strict=False) if a != b]
    names = differing[0] if differing else ["column 1", "column 2"]
    return f"{sources[0]} and {sources[1]}", names, list(zip(*sides, strict=False))


def _read_table(source: str | Path, encoding: str, settings: Sequence[Column]) -> Table:
    if is_hub(source) or format_suffix(source) in TABLE_SUFFIXES - {".csv", ".tsv"}:
        records = [dict(_flatten(record)) for record in read_records(source, encoding)]
        names = list(dict.fromkeys(name for record in records for name in record))
        return str(source), names, [[record.get(name) for name in names] for record in records]
    if format_suffix(source) not in TABLE_SUFFIXES and not _mostly_tabs(read_lines(source, encoding)):
        # One language of two aligned files must not be split at its commas.
        raise WordlabError(f"{source} has one column. {LAYOUTS}")
    rows = list(read_rows(source, encoding))
    first = [cell.strip() for cell in rows[0]] if rows else []
    usual = {cell.casefold() for cell in first if _is_column_name(cell)}
    if len(usual) >= 2 or any(isinstance(setting, str) for setting in settings):
        return str(source), first, rows[1:]
    return str(source), [f"column {number}" for number in range(1, len(first) + 1)], rows


def _is_column_name(cell: str) -> bool:
    if not cell.istitle() and LANGUAGE_CODE.fullmatch(cell.casefold()):  # "Hi" and "No" are sentences
        return True
    return any(pattern.fullmatch(cell.casefold()) for pattern in [LANGUAGE_NAME, *SIDES.values()])


def _mostly_tabs(lines: Iterable[str]) -> bool:
    tabbed = ["\t" in line for line in lines if line.strip()]
    return 2 * sum(tabbed) >= len(tabbed)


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
        first = next((index for index in free if SIDES["source"].fullmatch(names[index].casefold())), None)
    if second is None:
        second = next((index for index in free if SIDES["target"].fullmatch(names[index].casefold())), None)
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
