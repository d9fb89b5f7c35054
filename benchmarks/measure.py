"""Timing whole processes, and printing the results."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from wordlab.cli.tables import print_table

WORDLAB = [sys.executable, "-m", "wordlab"]


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the process and its children together
    output: str

    @property
    def json(self) -> Any:
        """What the command printed as its last line."""
        return json.loads(self.output.splitlines()[-1])


def measure(command: Sequence[object], stdin: Path | None = None) -> Measured:
    """Runs a command to its end, and fails with its messages if it does."""
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        Path(stdin or os.devnull).open() as source,
    ):
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([str(part) for part in command], stdin=source, stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
                process.wait(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.wait():
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
        return Measured(seconds, peak / 1e6, output.read().decode())


def train(folder: Path, *overrides: str) -> tuple[Measured, dict[str, Any]]:
    """Runs `wordlab train` into `folder`, and also returns its metrics."""
    measured = measure([*WORDLAB, "train", *overrides, f"run_dir={folder}"])
    return measured, json.loads((folder / "metrics.json").read_bytes())


def report(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Prints one table, with a column for every key."""
    columns = list({key: None for row in rows for key in row})
    print(f"\n{title}\n")
    print_table(columns, [[row.get(column) for column in columns] for row in rows])
    sys.stdout.flush()
