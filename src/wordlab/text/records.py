"""Records that name their own fields, from JSON, Parquet or a Hugging Face dataset."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.text.files import find_files, format_suffix, read_lines

Record = dict[str, Any]
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_HUB_SOURCE = re.compile(r"hf:(?P<name>[^:@]+)(?::(?P<config>[^@]+))?(?:@(?P<split>.+))?")


def is_hub(source: object) -> bool:
    return isinstance(source, str) and source.startswith("hf:")


def holds_records(source: str | Path) -> bool:
    return is_hub(source) or format_suffix(source) in {".parquet", *_JSON_SUFFIXES}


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
    """Class numbers come as their names where the dataset declares them."""
    if is_hub(source):
        dataset = open_dataset(str(source))
        return _from_arrow(dataset.with_format("arrow").iter(10_000), dataset.features)
    return _read_parquet(source) if format_suffix(source) == ".parquet" else _read_json(source, encoding)


def _read_json(path: str | Path, encoding: str) -> Iterator[Record]:
    """An object on each line, or one array of objects."""
    lines = enumerate(read_lines(path, encoding), start=1)
    for number, text in lines:
        if not (text := text.strip()):
            continue
        if is_array := text.startswith("["):
            text = "\n".join([text, *(line for _, line in lines)])
        try:
            parsed = json.loads(text)
            records = parsed if is_array else [parsed]
        except (ValueError, RecursionError) as error:
            records, number = [None], number + getattr(error, "lineno", 1) - 1
        if not all(isinstance(record, dict) for record in records):
            raise WordlabError(
                f"{path}, line {number}: expected a whole JSON object on each line, or an array of them."
            )
        yield from records


def _read_parquet(path: str | Path) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        features = {}
        if b"huggingface" in (file.schema_arrow.metadata or {}):
            import datasets

            features = datasets.Features.from_arrow_schema(file.schema_arrow)
        yield from _from_arrow(file.iter_batches(10_000), features)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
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
