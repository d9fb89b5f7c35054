"""Finding files and reading them as text."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

from wordlab.errors import WordlabError

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STDIN = "-"
LONGEST_ROW = 4_000_000
_MARKED = {  # UTF-32's mark starts like UTF-16's
    "utf-8-sig": codecs.BOM_UTF8,
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}

# Text is decoded ahead of its reader. A fault becomes a NUL, which no text holds, and is refused at its own line.
codecs.register_error("wordlab.nul", lambda fault: ("\0", len(cast(UnicodeDecodeError, fault).object)))


def find_files(source: str | Path | Sequence[str]) -> list[Path]:
    """The files that a name, a folder, a glob or a list of those stands for, in a fixed order."""
    if not isinstance(source, str | Path):
        return [path for item in source for path in find_files(item)]
    path = Path(source).expanduser()
    # An existing name wins over its reading as a glob: "notes[1].txt" is an ordinary file name.
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = dict.fromkeys(file for match in matches for file in _visible_files(match))
    if not files:
        raise WordlabError(f"{source}: {'the folder holds no files' if matches else 'no such file or folder'}.")
    return list(files)


def _visible_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.glob("[!.]*")):
        yield from _visible_files(child)


def format_suffix(path: str | Path) -> str:
    """The suffix that tells the format, under any compression: ".csv" for "Reviews.CSV.gz"."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED else name).suffix


def open_binary(path: str | Path, mode: str = "rb") -> Any:
    """Opens a file, through gzip, bzip2 or xz if its name ends that way."""
    return COMPRESSED.get(Path(path).suffix.lower(), open)(path, mode)


@contextmanager
def open_bytes(path: str | Path) -> Iterator[Any]:
    """Opens a file, or standard input for "-", for reading. A fault while reading names the file."""
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else open_binary(path) as file:
            yield file
    except BrokenPipeError:
        raise  # from the caller's own output, not from this file
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise WordlabError(f"{_shown(path)} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _shown(path: str | Path) -> str:
    return "The input" if path == STDIN else str(path)


@contextmanager
def _open_text(path: str | Path, encoding: str, newline: str | None) -> Iterator[io.TextIOWrapper]:
    """A byte order mark overrules `encoding`."""
    with open_bytes(path) as file:
        start = file.peek(4)
        encoding = next((name for name, marks in _MARKED.items() if start.startswith(marks)), encoding)
        text = io.TextIOWrapper(file, known_encoding(encoding), "wordlab.nul", newline)
        try:
            yield text
        finally:
            text.detach()  # or it would close standard input


def known_encoding(name: str) -> str:
    try:
        " ".encode(name)
    except LookupError:
        raise WordlabError(f"'{name}' is no encoding. Try utf-8, cp1252 or latin-1.") from None
    return name


def not_text(place: str, encoding: str) -> WordlabError:
    return WordlabError(
        f"{place}, is not {encoding.removesuffix('-sig')} text, or holds a NUL. If the file is plain text, name its "
        "encoding (such as cp1252 or utf-16-le) with data.encoding=NAME, or --encoding NAME on other commands. "
        "Save a spreadsheet as CSV UTF-8."
    )


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, or of standard input for "-", without their ends. Blank ones are included.

    LF and CRLF end a line. A lone CR does so only in a file with no LF. Elsewhere it is a space, so that the
    lines stay aligned with a translation or with their answers.
    """
    with _open_text(path, encoding, newline="\n") as text:
        first = text.readline()
        lines = chain([first], text) if first.endswith("\n") else io.StringIO(first, newline="\r")
        for number, line in enumerate(lines, start=1):
            if "\0" in line:
                raise not_text(f"{_shown(path)}, line {number}", text.encoding)
            yield line.rstrip("\r\n").replace("\r", " ").removeprefix("\ufeff")  # files joined by cat keep their marks


def read_short_lines(path: str | Path, encoding: str) -> Iterator[str]:
    """For formats with a word or a few on each line, so that a corpus given by mistake is refused at once."""
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if len(line) > LONGEST_ROW:
            raise WordlabError(f"{path}, line {number}, has over {LONGEST_ROW:,} characters. Is it the right file?")
        yield line


def read_blocks(path: str | Path, encoding: str, size: int) -> Iterator[str]:
    """A file's text, `size` characters at a time, with LF for every kind of line end."""
    with _open_text(path, encoding, newline=None) as text:
        line, last = 1, "\n"
        for block in iter(partial(text.read, size), ""):
            before, nul, _ = block.partition("\0")
            line += before.count("\n")
            if nul:
                raise not_text(f"{path}, line {line}", text.encoding)
            # Files joined by cat keep their marks. Within a line the character is text: a word, in WikiText.
            yield (last + block).replace("\n\ufeff", "\n")[1:]
            last = block[-1]
