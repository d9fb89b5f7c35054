"""Sentences and their translations, from two aligned files or from a table."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES
from wordlab.text.files import format_suffix, read_lines
from wordlab.text.records import Record, holds_records, read_records
from wordlab.text.tables import Column, Table, Wanted, fold

log = logging.getLogger(__name__)

Pair = tuple[str, str]

# Either side's name may be part of a longer one, as in `source_text`, but `source_lang` holds no sentences.
_NAMED = r"(\w+_)?({})([_ ](?!lang|id$)\w+)?"
SOURCE_NAMES = [_NAMED.format("source|src|input|original") + "|text|sentence"]
TARGET_NAMES = [_NAMED.format("target|tgt|trg|translation|output|reference"), "label"]
LANGUAGE_NAME = re.compile(
    """arabic|bengali|chinese|czech|danish|dutch|english|finnish|french|german|greek|hebrew|hindi|hungarian
    |indonesian|italian|japanese|korean|latin|norwegian|persian|polish|portuguese|romanian|russian|spanish
    |swahili|swedish|thai|turkish|ukrainian|vietnamese|español|italiano|português
    |deutsch|englisch|französisch|spanisch|français|anglais|allemand|espagnol|inglés""",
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
    wanted = [Wanted("data.text", text, SOURCE_NAMES), Wanted("data.label", label, TARGET_NAMES)]
    if aligned := _read_aligned(sources, encoding):
        names = aligned.header or []  # The settings may be meant for a table in another split.
        wanted = [side if fold(str(side.given)) in names else side._replace(given=None) for side in wanted]
    pairs = []
    for table in [aligned] if aligned else (_read_table(source, encoding, wanted) for source in sources):
        if table.first:
            columns = _choose_columns(table, wanted)
            _note_direction(table, columns, directions)
            pairs += [(source, target) for _, (source, target) in table.texts(columns) if source or target]
    return pairs


def _note_direction(table: Table, columns: list[int], directions: list[Pair]) -> None:
    source, target = map(table.name, columns)
    if (direction := (fold(source), fold(target))) in directions:
        return
    if direction[::-1] in directions:
        raise WordlabError(
            f"{table.source}: this goes from {source} to {target}, and the training data goes the other way. "
            "Put them in the same order, or name the source with data.text."
        )
    log.info("%s: translating from %s to %s.", table.source, source, target)
    if table.header:
        directions.append(direction)


def _read_aligned(sources: Sequence[str | Path], encoding: str) -> Table | None:
    if len(sources) != 2 or any(holds_records(s) or format_suffix(s) in DELIMITED_SUFFIXES for s in sources):
        return None
    sides = [list(read_lines(source, encoding)) for source in sources]
    if all(map(_mostly_tabs, sides)):
        return None  # two tables, whatever they are called
    common = min(map(len, sides))
    if any(line.strip() for lines in sides for line in lines[common:]):
        raise WordlabError(
            f"{sources[0]} has {len(sides[0]):,} lines and {sources[1]} has {len(sides[1]):,}. "
            "Aligned files need the same number: each line is the translation of its partner."
        )
    first, second = (re.findall(r"[^\W_]+", fold(str(source))) for source in sources)
    names = next(([a, b] for a, b in zip(first, second, strict=False) if a != b), None)
    return Table.from_rows(f"{sources[0]} and {sources[1]}", names, enumerate(zip(*sides, strict=False), start=1))


def _read_table(source: str | Path, encoding: str, wanted: Sequence[Wanted]) -> Table:
    if holds_records(source):
        return Table.from_records(source, (dict(_flatten(record)) for record in read_records(source, encoding)))
    if format_suffix(source) not in DELIMITED_SUFFIXES and not _mostly_tabs(read_lines(source, encoding)):
        # One language of two aligned files must not be split at its commas.
        raise WordlabError(f"{source} has one column. {LAYOUTS}")
    table = Table.read(source, encoding, wanted)
    named = not table.header and len({fold(cell) for cell in table.first if _is_column_name(cell)}) > 1
    return table.with_header() if named else table


def _is_language(cell: str) -> bool:
    is_code = not cell.istitle() and LANGUAGE_CODE.fullmatch(fold(cell))  # "Hi" and "No" are sentences
    return bool(is_code or LANGUAGE_NAME.fullmatch(fold(cell)))


def _is_column_name(cell: str) -> bool:
    return _is_language(cell) or any(re.fullmatch(name, fold(cell)) for name in SOURCE_NAMES + TARGET_NAMES)


def _mostly_tabs(lines: Iterable[str]) -> bool:
    tabbed = ["\t" in line.strip() for line in lines if line.strip()]
    return 2 * sum(tabbed) >= len(tabbed)


def _flatten(record: Record) -> Iterator[tuple[str, Any]]:
    """Hugging Face keeps the languages of a pair inside one column, as {"de": ..., "en": ...}."""
    for name, value in record.items():
        yield from value.items() if isinstance(value, dict) else [(name, value)]


def _choose_columns(table: Table, wanted: Sequence[Wanted]) -> list[int]:
    """Where names and settings say nothing, the source comes first of two columns, or of two languages."""
    if len(table.first) < 2:
        raise WordlabError(f"{table.source} has one column. {LAYOUTS}")
    found = table.find(wanted)
    languages = [at for at, name in enumerate(table.header or []) if _is_language(name) and fold(name) != "id"]
    if len(table.first) == 2 and languages:
        languages = [0, 1]  # beside a language, `id` is Indonesian
    free = [at for at in languages if at not in found] if len(languages) == 2 else table.free(found)
    if len(free) == found.count(None):
        found = [free.pop(0) if at is None else at for at in found]
    return table.settle(wanted, found)
