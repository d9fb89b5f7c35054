"""Ctrl-C and SIGTERM: a run stops where it can be resumed."""

import os
import shlex
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wordlab.errors import Interrupted

STOP_FILE = ".stop"
"""Asks the jobs of the sweep in whose folder it lies to stop, wherever they run."""


def resume_command(folder: Path) -> str:
    return f"wordlab train {shlex.quote(f'resume={folder}')}"


@contextmanager
def stopped_by(path: Path) -> Iterator[None]:
    """Sends this process SIGTERM when a file appears. Outside a run's own handling, signals do nothing."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            if path.exists():
                os.kill(os.getpid(), signal.SIGTERM)

    watcher = threading.Thread(target=watch)
    with on_signal(lambda number: None):
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _stop_now(number: int) -> None:
    raise Interrupted(number)


@contextmanager
def on_signal(first: Callable[[int], object] = _stop_now) -> Iterator[None]:
    """Calls `first` for Ctrl-C or SIGTERM. A second Ctrl-C stops at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        (_stop_now if received.count(signal.SIGINT) > 1 else first)(number)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
