"""Reading run folders, and folders of them."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from wordlab.errors import WordlabError
from wordlab.reports.outcomes import Outcomes, digest
from wordlab.storage import read_json
from wordlab.text.files import open_text

Folder = str | os.PathLike[str]


@dataclass(eq=False)
class Result:
    """A finished run, as its folder records it. The keys of `settings` are written as in overrides."""

    folder: Path
    task: str
    settings: dict[str, Any]
    metrics: dict[str, Any]
    versions: dict[str, str]
    hashes: dict[str, list[str]]
    outcomes: Outcomes | None

    @property
    def basis(self) -> dict[str, str]:
        """What another run must share for the scores to be compared."""
        if self.outcomes:
            size = str(len(np.asarray(self.outcomes.counts)))
            return {"task": self.task, "main score": self.outcomes.score, **self.outcomes.basis, "test size": size}
        # A task that leaves no outcomes is judged by its files. Held-out data also depends on how it is cut.
        cut = [self.settings.get(f"data.{key}") for key in ("name", "holdout", "split_seed")]
        held_out = [self.hashes.get("train"), "valid" in self.hashes, cut]
        return {"task": self.task, "test data": digest(self.hashes.get("test") or held_out)}

    def main_scores(self) -> list[str]:
        """The scores of the whole test set, headline first, or those of validation if there was no test."""
        for split in ("test", "valid"):
            keys = [key for key, value in self.metrics.items() if isinstance(value, float)]
            if keys := [key for key in keys if key.rpartition("/")[0] == split]:
                headline = f"{split}/{self.outcomes.score}" if self.outcomes else keys[0]
                return sorted(keys, key=lambda key: (key != headline, key.endswith("/loss")))
        return []

    def history(self) -> dict[str, list[tuple[float, float]]]:
        """Each logged score as (step, value) points."""
        path, curves = self.folder / "history" / "metrics.csv", defaultdict(list)
        if path.exists():
            with reading(path), open_text(path) as file:
                for row in csv.DictReader(file):
                    for key, value in row.items():
                        if value and key not in ("step", "epoch"):
                            curves[key].append((float(row["step"]), float(value)))
        return dict(curves)


def read_runs(sources: Iterable[Folder]) -> tuple[list[Result], dict[Path, str]]:
    """The finished runs in or under these folders, and for each unfinished one what became of it."""
    folders: dict[Path, Path] = {}
    for source in sources:
        path = Path(source).expanduser()
        if not path.is_dir():
            raise WordlabError(f"{path} is not a folder. Name the folder of a run or a sweep.")
        if not (found := list(_run_folders(path))):
            raise WordlabError(f"{path} holds no runs.")
        for folder in found:
            folders.setdefault(folder.resolve(), folder)
    unfinished = {folder: _fate(folder) for folder in folders.values() if not (folder / "metrics.json").exists()}
    if len(unfinished) == len(folders):
        raise WordlabError("\n".join(["No finished run was given.", *(f"{k} {v}" for k, v in unfinished.items())]))
    return [_read(folder) for folder in folders.values() if folder not in unfinished], unfinished


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise WordlabError(f"The run in {folder} is damaged ({type(error).__name__}: {error}).") from error


def _run_folders(folder: Path, depth: int = 2) -> Iterator[Path]:
    """Looks far enough down to find the jobs of the sweeps in outputs/."""
    if (folder / "provenance.json").exists() or (folder / "train.log").exists():
        yield folder
    elif depth:
        inside = [path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")]
        for path in sorted(inside, key=lambda path: path.name.zfill(9)):
            yield from _run_folders(path, depth - 1)


def _read(folder: Path) -> Result:
    with reading(folder):
        provenance = read_json(folder / "provenance.json")
        return Result(
            folder,
            read_json(folder / "model" / "model.json")["task"],
            dict(_flat(yaml.safe_load((folder / "config.yaml").read_bytes()))),
            dict(read_json(folder / "metrics.json")),
            provenance["versions"],
            {split: list(files.values()) for split, files in provenance["data"].items()},
            Outcomes.load(folder),
        )


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix.rstrip(".") if key == "name" and prefix else f"{prefix}{key}", value


def _fate(folder: Path) -> str:
    log = folder / "train.log"
    _, failed, cause = (log.read_text("utf-8", "replace") if log.exists() else "").rpartition("Failed: ")
    lines = cause.strip().split("\n")
    return f"failed: {lines[-1] if cause.startswith('Traceback') else lines[0]}" if failed else "has not finished."
