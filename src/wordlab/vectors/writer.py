"""Writes word vectors for other tools."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError, suggest
from wordlab.storage import atomic
from wordlab.text.files import format_suffix, open_binary

log = logging.getLogger(__name__)

VectorFormat = Literal["word2vec", "word2vec-binary", "glove", "projector"]
_ROWS_IN_BLOCK = 4096
_PROJECTOR_CONFIG = b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}'


def write_vectors(path: Path, words: Sequence[str], matrix: NDArray[np.float32], format: VectorFormat | None) -> None:
    """Text holds the shortest digits that read back as the same float32."""
    format = format or ("word2vec-binary" if format_suffix(path) == ".bin" else "word2vec")
    if format not in get_args(VectorFormat):
        raise WordlabError(f"There is no format '{format}'. {suggest(format, get_args(VectorFormat))}")
    if format_suffix(path) == ".csv":  # A spreadsheet would also take a word that starts with = for a formula.
        raise WordlabError(f"{path}: no format for vectors is CSV. Name a .txt file, or use the projector's format.")
    names = _without_spaces(words)
    if format == "projector":
        _write_projector(path, names, matrix)
        return
    with atomic(path) as staging, open_binary(staging, "wb") as file:
        if format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        rows = (row.astype("<f4").tobytes() for row in matrix) if format == "word2vec-binary" else _digits(matrix, " ")
        file.writelines(b"%s %s\n" % entry for entry in zip(names, rows, strict=True))


def _write_projector(folder: Path, names: list[bytes], matrix: NDArray[np.float32]) -> None:
    """A folder for `tensorboard --logdir`. Its two tables also load at projector.tensorflow.org."""
    files = {"vectors.tsv": _digits(matrix, "\t"), "metadata.tsv": names, "projector_config.pbtxt": [_PROJECTOR_CONFIG]}
    with ExitStack() as together:  # none is replaced until all are written
        for name, lines in files.items():
            with together.enter_context(atomic(folder / name)).open("wb") as file:
                file.writelines(line + b"\n" for line in lines)


def _without_spaces(words: Sequence[str]) -> list[bytes]:
    """These formats end a word at a space."""
    names, taken = [re.sub(r"[ \t\r\n]", "_", word) for word in words], set(words)
    for at, word in enumerate(words):
        if names[at] != word:
            while names[at] in taken:  # "a b" must not replace "a_b"
                names[at] += "_"
            taken.add(names[at])
    if changed := sum(name != word for name, word in zip(names, words, strict=True)):
        log.warning(f"{changed} words hold spaces, which are written as underscores.")
    return [name.encode() for name in names]


def _digits(matrix: NDArray[np.float32], separator: str) -> Iterator[bytes]:
    import pyarrow as pa
    from pyarrow import csv

    for start in range(0, len(matrix), _ROWS_IN_BLOCK):
        columns = np.ascontiguousarray(matrix[start : start + _ROWS_IN_BLOCK].T, np.float32)
        # From buffers, because pa.array() would import pandas.
        arrays = [pa.Array.from_buffers(pa.float32(), len(c), [None, pa.py_buffer(c)]) for c in columns]
        table, text = pa.Table.from_arrays(arrays, names=[""] * len(arrays)), pa.BufferOutputStream()
        csv.write_csv(table, text, csv.WriteOptions(include_header=False, delimiter=separator))
        yield from text.getvalue().to_pybytes().splitlines()
