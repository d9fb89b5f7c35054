"""Writing to disk so that a reader sees the whole of a thing or none of it."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError

FORMAT = 1
"""The version of everything in a run folder."""
CACHE_FORMAT = 1


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yields a path to make a file or folder at, and moves it to `target` if the block succeeds."""
    if target.exists() and not target.is_file():
        raise WordlabError(f"{target} is {'a folder' if target.is_dir() else 'not a regular file'}. Name a file.")
    target = target.resolve()
    if blocking := next((parent for parent in target.parents if parent.is_file()), None):
        raise WordlabError(f"{blocking} is a file, so nothing can be written inside it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        yield staging / target.name
        (staging / target.name).replace(target)
    finally:
        shutil.rmtree(staging)


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The cache folder for `key` (anything JSON can hold), filled by `build` the first time it is asked for.

    Of several processes that ask at once, one builds and the others wait for it.
    """
    from filelock import FileLock
    from platformdirs import user_cache_path

    root = Path(os.environ.get("WORDLAB_CACHE") or user_cache_path("wordlab"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
    folder = root / kind / hashlib.sha256(json.dumps([CACHE_FORMAT, key]).encode()).hexdigest()[:32]
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with atomic(folder) as staging:
                    staging.mkdir()
                    build(staging)
    return folder


def cached_text(name: str, lines: Iterable[str]) -> str:
    """The path of a file in the cache that holds these lines, so that they can be read as any file is."""
    content = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    key = [name, hashlib.sha256(content).hexdigest()]
    return str(cached("text", key, lambda folder: (folder / name).write_bytes(content)) / name)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    with atomic(path) as staging:
        staging.write_text(
            json.dumps(content, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8", errors="backslashreplace"
        )


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise WordlabError(f"{path} is damaged: it is not whole JSON ({error}).") from None


def check_format(record: dict[str, Any], path: Path) -> dict[str, Any]:
    """Passes a stored record through, unless a later wordlab wrote it."""
    if record["format"] > FORMAT:
        raise WordlabError(f"{path} was saved by a newer wordlab (format {record['format']}). Upgrade to open it.")
    return record
