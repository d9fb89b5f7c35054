"""Finding files and opening them as text."""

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
from pathlib import Path
from typing import IO, Any

from wordlab.errors import WordlabError

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STDIN = "-"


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
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise WordlabError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def open_text(path: str | Path, encoding: str = "utf-8", newline: str | None = None) -> Iterator[IO[str]]:
    """Opens a file, or standard input for "-", as text. A byte order mark overrules `encoding`."""
    with open_bytes(path) as file:
        start = file.peek(3)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)):
            encoding = "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-16"
        try:
            text = io.TextIOWrapper(file, encoding, newline=newline)
        except LookupError:
            raise WordlabError(f"'{encoding}' is no encoding. Try utf-8, cp1252 or latin-1.") from None
        try:
            yield text
        except UnicodeError:
            raise WordlabError(
                f"{_place_of_fault(path, text)} is not {encoding} text. Name the file's encoding, for example "
                "data.encoding=cp1252 in a config or --encoding cp1252 on other commands."
            ) from None
        finally:
            text.detach()


def _place_of_fault(path: str | Path, text: io.TextIOWrapper) -> str:
    """Text is decoded a block at a time, so the line takes a second pass to find."""
    if path != STDIN and Path(path).is_file():
        text.seek(0)
        text.reconfigure(errors="replace")
        for number, line in enumerate(text, start=1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                return f"{path}, line {number},"
    return "The input" if path == STDIN else str(path)


def refuse_binary(text: str, source: object) -> None:
    if "\0" in text:
        raise WordlabError(
            f"{source} holds NUL characters, so it is not plain text. "
            "If it is UTF-16 with no byte order mark, name its encoding as utf-16-le."
        )


def read_lines(path: str | Path, encoding: str = "utf-8", newline: str | None = None) -> Iterator[str]:
    """A file's lines without their ends, blank ones included.

    LF, CRLF and a lone CR all end a line. Where lines must stay aligned with something else,
    pass `newline="\\n"`, and a stray CR stays inside its line.
    """
    with open_text(path, encoding, newline) as text:
        for line in text:
            refuse_binary(line, path)
            yield line.rstrip("\r\n")
