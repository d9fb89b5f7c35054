"""Reads word vectors: word2vec text and binary, GloVe and fastText .vec, and tables."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES, note_title, read_rows
from wordlab.text.files import COMPRESSED, format_suffix, known_encoding, not_text, open_bytes, read_short_lines
from wordlab.text.numbers import to_number

log = logging.getLogger(__name__)

MOST_DIMENSIONS = 100_000
_NUMBERS_IN_BLOCK = 1 << 20
_HEAD = 50  # the lines that settle a text file's layout
_HEADER = r"[ \t]*(\d{1,99})[ \t]+(\d{1,99})\s*"
_SEPARATOR = re.compile(r"[ \t]+")  # not NBSP, which words may hold
_ENDS_IN_A_CELL = re.compile(r'[,;\t] *"?[-+.,\deE]+"?[,;]*$')
_DECIMAL = re.compile(r"(?<!\S)[-+]?\d*[.,]\d+([eE][-+]?\d+)?(?!\S)")
_NOT_WORDS = {
    r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?": "the lines hold numbers and no words",
    r"\d+ .+": "the rows are numbered (in pandas, save with index=False)",
    r'".+"': "the words are in quotes (in R, write with quote=FALSE)",
}

Line = tuple[int, str]
Block = tuple[list[str], bytes | memoryview]
"""Some words, and their vectors as float32."""


def read_vectors(path: Path, encoding: str = "utf-8") -> tuple[list[str], NDArray[np.float32]]:
    """The words and the (words, dim) matrix. Of a repeated word, the first vector is kept."""
    if path.exists() and not path.is_file():
        raise WordlabError(f"{path} is not a regular file. Vectors are read more than once, so save them first.")
    words: list[str] = []
    numbers = bytearray()  # grows with what the file holds, whatever its header claims
    blocks = _binary_blocks(path, known_encoding(encoding)) if _is_binary(path) else _text_blocks(path, encoding)
    for new_words, new_numbers in blocks:
        words += new_words
        numbers += new_numbers
    if not numbers:
        raise WordlabError(f"{path} holds no word vectors.")
    matrix = np.frombuffer(numbers, "<f4").reshape(len(words), -1)
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise WordlabError(f"{path}: the vector of '{words[finite.argmin()]}' holds NaN or infinity.")
    words = _composed(words)
    first = dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
    if len(first) < len(words):
        log.warning(f"{path}: {len(words) - len(first)} repeated words were left out; each keeps its first vector.")
        rows = sorted(first.values())
        return [words[row] for row in rows], matrix[rows]
    return words, matrix


def _composed(words: list[str]) -> list[str]:
    """Accents in the form that queries have. A word that the file holds in both forms keeps both rows."""
    if unicodedata.is_normalized("NFC", " ".join(words)):
        return words
    given = set(words)
    return [word if (composed := unicodedata.normalize("NFC", word)) in given else composed for word in words]


def _shape(header: re.Match[str], path: Path) -> tuple[int, int]:
    count, dim = int(header[1]), int(header[2])
    if not 0 < dim <= MOST_DIMENSIONS:
        raise WordlabError(f"{path} claims {dim:,} dimensions. The limit is {MOST_DIMENSIONS:,}.")
    if path.suffix.lower() not in COMPRESSED and 2 * count * dim > (size := path.stat().st_size):
        raise WordlabError(f"{path} is cut short: its first line says {count:,} vectors, and it has {size:,} bytes.")
    return count, dim


def _check_count(path: Path, claimed: int, found: int) -> None:
    if found != claimed:
        raise WordlabError(f"{path} holds {found:,} whole vectors, but its first line says {claimed:,}.")


def _is_binary(path: Path) -> bool:
    """Whether a header is followed by something other than a word and digits."""
    with open_bytes(path) as file:
        if not (header := re.fullmatch(_HEADER, file.readline(100).decode("latin-1"))):
            return False
        _, dim = _shape(header, path)
        start = file.read(1000 + 30 * dim).lstrip()
    is_text = re.match(rb"[^\n]*?[ \t]+[-+]?[\d.][-+.,\deE \t]{%d,}(\r|\n|$)" % (2 * dim - 2), start)
    return not is_text and bool(re.search(rb"[\x00-\x08\x0e-\x1f\x80-\xff]", start.partition(b" ")[2][: 4 * dim]))


def _binary_blocks(path: Path, encoding: str) -> Iterator[Block]:
    with open_bytes(path) as file:
        count, dim = map(int, file.readline().split())
        entry = re.compile(rb"\n?([^ ]*) (.{%d})" % (4 * dim), re.DOTALL)
        found, rest = 0, b""
        while len(rest) <= 4 * dim + _NUMBERS_IN_BLOCK and (read := file.read(4 * _NUMBERS_IN_BLOCK)):
            rest, words, vectors, end = rest + read, [], [], 0
            while match := entry.match(rest, end):
                words.append(_decoded(match[1], encoding, path))
                vectors.append(match[2])
                end = match.end()
            found, rest = found + len(words), rest[end:]
            yield words, b"".join(vectors)
    _check_count(path, count, found)


def _decoded(word: bytes, encoding: str, path: Path) -> str:
    try:
        return word.decode(encoding)
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            raise not_text(f"{path}, the word {word[:40]!r}", encoding) from None
    # word2vec cuts long words at a byte limit, even in the middle of a character.
    log.warning(f"{path}: the word {word!r} ends in half a character.")
    return word.decode(encoding, "replace")


def _text_lines(path: Path, encoding: str) -> Iterator[Line]:
    """The lines from the header or the first vector on, in word2vec's layout even if the file is a table."""
    stripped = (line.rstrip(" \t") for line in read_short_lines(path, encoding))
    lines = (entry for entry in enumerate(stripped, start=1) if entry[1])
    if not (head := list(islice(lines, _HEAD))):
        return lines
    if _is_table(path, head):
        lines = ((number, _as_line(*cells)) for number, cells in read_rows(path, encoding))
        head = list(islice(lines, _HEAD))
    dim = _usual_dim(head)
    while dim > 1 and len(head) > 1 and _is_title(head[0][1], head[1][1], dim):
        note_title(path, *head.pop(0))
    return chain(head, lines)


def _is_table(path: Path, head: list[Line]) -> bool:
    """Whether separators part the numbers. In "a 0,5 1,5" the commas are decimal ones."""
    last = head[-1][1]
    if not _ENDS_IN_A_CELL.search(last):
        return False
    return format_suffix(path) in DELIMITED_SUFFIXES or not _usual_dim(head) or bool(re.search(r"\d[,;] ", last))


def _as_line(word: str, *cells: str) -> str:
    """Each cell becomes one field, so that an empty or a wordy one cannot shift the others into the word."""
    return " ".join([word, *(cell.strip().replace(" ", "?") or "?" for cell in cells)])


def _is_title(line: str, following: str, dim: int) -> bool:
    """Whether a line above the vectors is a title, or names their columns. pandas and spreadsheets number them."""
    fields = _SEPARATOR.split(line)
    name, columns = " ".join(fields[:-dim]), fields[-dim:]
    from_0, from_1 = ([str(start + at) for at in range(dim)] for start in (0, 1))
    if len(fields) > dim and (columns == from_0 or (columns == from_1 and name.lower() in ("", "word", "token"))):
        return bool(_DECIMAL.search(following))
    return not (re.fullmatch(_HEADER, line) or _numbers_at_end(line) > 1 or _DECIMAL.search(line))


def _check_words(path: Path, lines: list[Line], dim: int) -> None:
    """Refuses what other tools write beside the words, or in place of them, and would pass for part of a word."""
    words = [" ".join(_SEPARATOR.split(line)[:-dim]) for _, line in lines]
    for pattern, fault in _NOT_WORDS.items():
        if len(words) > 1 and all(re.fullmatch(pattern, word) for word in words):
            raise WordlabError(f"{path}, line {lines[0][0]}: {fault}. Each line must be a word and its numbers.")


def _usual_dim(lines: list[Line]) -> int:
    return Counter(_numbers_at_end(line) for _, line in lines).most_common(1)[0][0] if lines else 0


def _text_blocks(path: Path, encoding: str) -> Iterator[Block]:
    lines = _text_lines(path, encoding)
    if not (block := list(islice(lines, _HEAD))):
        return
    count, found = None, 0
    if header := re.fullmatch(_HEADER, block[0][1]):
        (count, dim), block = _shape(header, path), block[1:]
    usual = _usual_dim(block)
    if header and usual > dim:
        raise WordlabError(f"{path} has vectors of {usual} numbers, but its first line says {dim}.")
    if not header and not (dim := usual):
        raise WordlabError(f"{path} is not a file of word vectors: its lines are not a word followed by numbers.")
    if dim > MOST_DIMENSIONS:
        raise WordlabError(f"{path} has vectors of {dim:,} numbers. The limit is {MOST_DIMENSIONS:,}.")
    _check_words(path, block, dim)
    while block:
        yield _parse(block, dim, path)
        found += len(block)
        block = list(islice(lines, _NUMBERS_IN_BLOCK // dim))
    if count is not None:
        _check_count(path, count, found)


def _numbers_at_end(line: str) -> int:
    fields = _SEPARATOR.split(line)[1:]
    return next((count for count, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields))


def _is_number(field: str) -> bool:
    try:
        to_number(field)
    except ValueError:
        return False
    return True


def _parse(lines: list[Line], dim: int, path: Path) -> Block:
    """Lines of one word and single spaces go to Arrow's parser. A block with any other is read with care."""
    import pyarrow as pa
    from pyarrow import csv

    words, _, numbers = zip(*(line.partition(" ") for _, line in lines), strict=True)
    names = list(map(str, range(dim)))
    text = pa.BufferOutputStream()  # Arrow's threads abort the process if they free Python's memory during exit.
    text.write("\n".join(numbers).replace(",", ".").encode())
    try:
        table = csv.read_csv(
            text.getvalue(),
            csv.ReadOptions(column_names=names, block_size=1 << 22),
            csv.ParseOptions(delimiter=" ", quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float32()), null_values=[]),
        )
    except pa.ArrowInvalid:
        table = None
    if table is not None and len(table) == len(lines) and not any("\t" in word for word in words):
        return list(words), b"".join(memoryview(batch.to_tensor()) for batch in table.to_batches())
    words, rows = zip(*(_parse_line(number, line, dim, path) for number, line in lines), strict=True)
    return list(words), np.array(rows, np.float32).tobytes()


def _parse_line(number: int, line: str, dim: int, path: Path) -> tuple[str, list[float]]:
    fields = _SEPARATOR.split(line)
    word = fields[:-dim]
    # A word may hold spaces, but one that ends in a decimal is a vector that is too long.
    if word and not (len(word) > 1 and _DECIMAL.fullmatch(word[-1])):
        with suppress(ValueError):
            return " ".join(word).lstrip(" "), list(map(to_number, fields[-dim:]))
    raise WordlabError(f"{path}, line {number}: expected a word and {dim} numbers, found {_numbers_at_end(line)}.")
