"""Timing whole processes and calls, and printing the results."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    processor_seconds: float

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
        ThreadPoolExecutor(1) as watcher,
    ):
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdin=source, stdout=output, stderr=errors)
        peak = watcher.submit(_peak_memory, process.pid)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
        return Measured(seconds, peak.result() / 1e6, output.read().decode(), usage.ru_utime + usage.ru_stime)


def _peak_memory(pid: int) -> int:
    """Samples a process until it ends. Looking for its children is slow, so that is done less often."""
    peak = 0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while True:
            family = [process, *process.children(recursive=True)]
            for _ in range(20):
                time.sleep(0.02)
                with suppress(psutil.Error):
                    peak = max(peak, sum(each.memory_info().rss for each in family))
    return peak


def timed(work: Callable[..., Any], *arguments: Any, tries: int = 1) -> tuple[Any, float]:
    """A call's result, and the seconds of its fastest try."""
    gc.collect()  # so that no call pays for walking what the imports and the calls before it left behind
    gc.freeze()
    seconds = []
    for _ in range(tries):
        started = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def train(folder: Path, *overrides: str) -> tuple[Measured, dict[str, Any]]:
    """Runs `wordlab train` into `folder`, and also returns its metrics."""
    measured = measure([*WORDLAB, "train", *overrides, f"run_dir={folder}"])
    return measured, json.loads((folder / "metrics.json").read_bytes())


def run_parts(parts: Mapping[str, Callable[[], object]]) -> None:
    """Runs every part even if one fails, since the others' measurements are too long to lose."""
    failed = []
    for name, part in parts.items():
        try:
            part()
        except (Exception, SystemExit):
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


def report(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Prints one table, with a column for every key."""
    columns = list({key: None for row in rows for key in row})
    print(f"\n{title}\n")
    print_table(columns, [[row.get(column) for column in columns] for row in rows])
    sys.stdout.flush()
