"""A run's messages, on the terminal and in its folder."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordlab.errors import printable


class _Stderr(logging.Handler):
    """Looks up sys.stderr each time, because the progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self.format(record)), file=sys.stderr)


@contextmanager
def log_to(path: Path | None) -> Iterator[None]:
    """Sends wordlab's log to the terminal and to a file. With no file, it is silenced."""
    file = logging.FileHandler(path, encoding="utf-8") if path else logging.NullHandler()
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    root = logging.getLogger("wordlab")
    handlers, level, propagate = root.handlers, root.level, root.propagate
    root.handlers, root.propagate = [*handlers, file, _Stderr()] if path else [file], False
    root.setLevel(logging.INFO)
    try:
        yield
    except Exception as error:
        file.handle(logging.makeLogRecord({"msg": f"Failed: {error}"}))
        raise
    finally:
        file.close()
        root.handlers, root.propagate = handlers, propagate
        root.setLevel(level)
