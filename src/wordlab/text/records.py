"""Rows with named columns, from CSV, TSV, JSON Lines, Parquet or a Hugging Face dataset."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError, suggest
from wordlab.text.files import find_files, format_suffix, open_text, read_lines, refuse_binary

Record = dict[str, Any]
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", *_JSON_SUFFIXES}
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"((?:[^"]|"")*+)"(?![^\t\r\n])')
_HUB_SOURCE = re.compile(r"hf:(?P<name>[^:@]+)(?::(?P<config>[^@]+))?(?:@(?P<split>.+))?")


def is_hub(source: object) -> bool:
    return isinstance(source, str) and source.startswith("hf:")


def is_delimited(source: str | Path) -> bool:
    """Whether a source is lines of cells, and not records that name their own fields."""
    return not is_hub(source) and format_suffix(source) not in {".parquet", *_JSON_SUFFIXES}


def find_sources(source: str | Sequence[str]) -> list[str | Path]:
    """Like `find_files`, but a Hugging Face source stands for itself."""
    items = [source] if isinstance(source, str) else source
    return [found for item in items for found in ([item] if is_hub(item) else find_files(item))]


def open_dataset(source: str) -> Any:
    """The `datasets.Dataset` that `hf:NAME[:CONFIG][@SPLIT]` names. NAME may be a local folder."""
    import datasets

    if not (match := _HUB_SOURCE.fullmatch(source)):
        raise WordlabError(f"{source}: write a Hugging Face dataset as hf:NAME, or hf:NAME:CONFIG@SPLIT.")
    try:
        return datasets.load_dataset(match["name"], match["config"], split=match["split"] or "train")
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise WordlabError(f"{source} cannot be loaded: {error}") from None


def read_records(source: str | Path, encoding: str = "utf-8") -> Iterator[Record]:
    """The rows of one table. Values from CSV and TSV stay strings: `NA` and `007` are not retyped.

    Class numbers come as their names where the dataset declares them.
    """
    suffix = format_suffix(source)
    if is_hub(source):
        dataset = open_dataset(str(source))
        yield from _from_arrow(dataset.with_format("arrow").iter(10_000), dataset.features)
    elif suffix == ".parquet":
        yield from _read_parquet(source)
    elif suffix in _JSON_SUFFIXES:
        yield from _read_json_lines(source, encoding)
    else:
        rows = read_rows(source, encoding)
        header = [name.strip() for name in next(rows, [])]
        for row in rows:
            yield dict(zip(header, row, strict=True))


def find_column(columns: Iterable[str], wanted: str | int | None, usual: Sequence[str], setting: str) -> str:
    """The column `wanted`, by name in any case or by number from 1; else the only or first `usual` one."""
    columns = list(columns)
    if isinstance(wanted, int):
        if not 1 <= wanted <= len(columns):
            raise WordlabError(f"{setting}: there is no column {wanted}. They go from 1 to {len(columns)}.")
        return columns[wanted - 1]
    by_key = {column.casefold(): column for column in columns}
    if wanted in columns:
        return wanted
    if wanted is not None:
        if wanted.casefold() not in by_key:
            raise WordlabError(f"{setting}: there is no column '{wanted}'. {suggest(wanted, columns)}")
        return by_key[wanted.casefold()]
    if candidates := columns if len(columns) == 1 else [by_key[name] for name in usual if name in by_key]:
        return candidates[0]
    raise WordlabError(f"Set {setting} to one of these columns: {', '.join(columns)}.")


def read_rows(path: str | Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """The rows of a delimited file, header included, all of one length.

    Commas, semicolons and tabs are told apart by the first lines. Blank rows, and title lines above
    the table, are passed over.
    """
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    with open_text(path, encoding, newline="") as text:
        head = list(islice(text, 200))
        lines: Iterator[str] = text
        if any(line.endswith("\n") for line in head):
            lines = _join_at_stray_returns(chain(head, text))
            head = list(islice(lines, 200))
        refuse_binary("".join(head), path)
        dialect = find_dialect(head, format_suffix(path))
        start, width = _table_shape(list(csv.reader(head, **dialect)))
        reader = csv.reader(chain(head, lines), **dialect, strict=True)
        try:
            for row in islice(reader, start, None):
                if not _filled(row):
                    continue
                if len(row) < width or _filled(row) > width:
                    raise WordlabError(
                        f"{path}, line {reader.line_num}: expected {width} columns, found {len(row)}. "
                        "A value that holds the separator needs double quotes around it."
                    )
                yield row[:width]
        except csv.Error as error:
            raise WordlabError(f"{path}, line {reader.line_num}: a double quote is out of place ({error}).") from None


def _join_at_stray_returns(pieces: Iterable[str]) -> Iterator[str]:
    """Where lines end in LF, a lone CR is white space inside a line."""
    line = ""
    for piece in pieces:
        if piece.endswith("\r"):
            line += piece[:-1] + " "
        else:
            yield line + piece
            line = ""
    if line:
        yield line


def _filled(row: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def find_dialect(head: list[str], suffix: str) -> dict[str, Any]:
    """The arguments for `csv.reader` that suit a file's first lines."""

    def agreement(delimiter: str) -> float:
        """The share of rows that this delimiter splits into the same number of cells."""
        widths = Counter(len(row) for row in csv.reader(head, delimiter=delimiter) if _filled(row))
        width, rows = widths.most_common(1)[0] if widths else (0, 0)
        return rows / widths.total() if width > 1 else 0

    delimiter = max("\t,;" if suffix != ".csv" else ",\t;", key=agreement)
    if delimiter != "\t":
        return {"delimiter": delimiter, "skipinitialspace": True}
    return {"delimiter": "\t", "quoting": csv.QUOTE_MINIMAL if _quoted_by_spreadsheet(head) else csv.QUOTE_NONE}


def _quoted_by_spreadsheet(head: list[str]) -> bool:
    """Programs write TSV with no quoting, so a quote is text. Spreadsheets quote whole cells, and for a reason."""
    text = "".join(head)
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    escapes = any(mark in cell for cell in cells for mark in '"\t\n')
    return escapes or not rest.strip() or all("," in cell or ";" in cell for cell in cells)


def _table_shape(rows: list[list[str]]) -> tuple[int, int]:
    """The row at which the table starts, below any titles of one cell, and its number of columns."""
    filled = [(at, _filled(row)) for at, row in enumerate(rows) if _filled(row)]
    wide = [(at, width) for at, width in filled if width > 1]
    if 2 * len(wide) < len(filled) and filled[0][1] == 1:
        return filled[0]
    return wide[0] if wide else (0, 1)


def _read_json_lines(path: str | Path, encoding: str) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise WordlabError(f"{path}, line {number}: expected JSON Lines, one whole object on each line.")
        yield record


def _read_parquet(path: str | Path) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        features = {}
        if b"huggingface" in (file.schema_arrow.metadata or {}):
            import datasets

            features = datasets.Features.from_arrow_schema(file.schema_arrow)
        yield from _from_arrow(file.iter_batches(10_000), features)
    except (OSError, pyarrow.ArrowException) as error:
        raise WordlabError(f"{path} cannot be read as Parquet: {error}") from None


def _from_arrow(batches: Iterable[Any], features: Mapping[str, Any]) -> Iterator[Record]:
    """Hugging Face stores a class as its number, and -1 for a missing one, which becomes None."""
    inner = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    classes = {column: dict(enumerate(kind.names)) for column, kind in inner.items() if hasattr(kind, "names")}
    for batch in batches:
        for record in batch.to_pylist():
            for column, names in classes.items():
                value = record[column]
                record[column] = list(map(names.get, value)) if isinstance(value, list) else names.get(value)
            yield record
