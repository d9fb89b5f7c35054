"""Taking a folder for a run or a sweep, without overwriting anything and without leaving an empty one behind."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from wordlab.errors import Interrupted, WordlabError
from wordlab.experiment.signals import resume_command


@contextmanager
def new_folder(run_dir: str | None, label: str) -> Iterator[Path]:
    """An empty folder: `run_dir`, or a dated one in outputs/. If it is abandoned, so are the parents made for it."""
    folder = Path("outputs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{label}") if run_dir is None else Path(run_dir)
    folder = folder.expanduser()
    made = [parent for parent in folder.parents if not parent.exists()]
    if run_dir is None:
        folder = _first_free(folder)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise WordlabError(f"{folder} is not empty, and a run never overwrites anything. Set another run_dir.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        for parent in made:
            abandon(parent)


def _first_free(wanted: Path) -> Path:
    for attempt in itertools.count(1):
        folder = wanted if attempt == 1 else wanted.with_name(f"{wanted.name}_{attempt}")
        folder.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Guards a run's folder against a second writer. A run that fails before it starts leaves no folder."""
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise WordlabError(f"{folder} is in use by a run that is still going.") from None
    try:
        with lock:
            for leftover in folder.rglob(".partial-*"):  # from a process that was killed while writing
                shutil.rmtree(leftover)
            yield
    except Interrupted as stop:
        stop.resume = resume_command(folder) if (folder / "config.yaml").exists() else None
        raise
    finally:
        (folder / ".lock").unlink(missing_ok=True)
        if not (folder / "config.yaml").exists():
            abandon(folder, "train.log")


def abandon(folder: Path, *own_files: str) -> None:
    """Removes a folder, unless it has come to hold more than these files."""
    for name in own_files:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
