"""Reading run folders, and folders of them."""

import csv
import os
import re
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
from wordlab.reports.text import one_line
from wordlab.storage import check_format, read_json
from wordlab.text.files import read_lines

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
    code: str
    outcomes: Outcomes | None

    @property
    def seed(self) -> int | None:
        return self.settings.get("seed")

    @property
    def basis(self) -> dict[str, str]:
        """What another run must share for the scores to be compared."""
        if self.outcomes:
            size = str(len(np.asarray(self.outcomes.counts)))
            return {"task": self.task, "main score": self.outcomes.score, **self.outcomes.basis, "test size": size}
        return {"task": self.task, "test data": self._source("test")}

    @property
    def validation(self) -> str | None:
        """A fingerprint of the validation data, if any was given or held out."""
        return self._source("valid") if "valid" in self.hashes or self.settings.get("data.holdout") else None

    def _source(self, split: str) -> str:
        """A fingerprint of a split's files or, if it was held out, of the training files and how they were cut."""
        cut = [self.settings.get(f"data.{key}") for key in ("name", "holdout", "split_seed")]
        return digest(self.hashes.get(split) or [self.hashes.get("train"), sorted(self.hashes), cut])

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
            with reading(path):
                for row in csv.DictReader(read_lines(path)):
                    for key, value in row.items():
                        if value and key not in ("step", "epoch"):
                            curves[key].append((float(row["step"]), float(value)))
        return dict(curves)


def read_runs(sources: Iterable[Folder]) -> tuple[list[Result], list[str]]:
    """The finished runs in or under these folders, and for each unfinished one what became of it."""
    folders: dict[Path, Path] = {}
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise WordlabError("Each run or sweep is an argument of its own. For a list of them, write compare(*runs).")
        path = Path(source).expanduser()
        if not path.is_dir():
            raise WordlabError(f"{path} is not a folder. Name the folder of a run or a sweep.")
        if not (found := list(_run_folders(path))):
            raise WordlabError(f"{path} holds no runs.")
        for folder in found:
            folders.setdefault(folder.resolve(), folder)
    finished = [folder for folder in folders.values() if (folder / "metrics.json").exists()]
    fates = [one_line(f"{folder} {_fate(folder)}") for folder in folders.values() if folder not in finished]
    if not finished:
        raise WordlabError("\n".join(["No finished run was given.", *fates]))
    return [_read(folder) for folder in finished], fates


def read_settings(folder: Path) -> dict[str, Any]:
    """A run's config.yaml, with keys as they are written in overrides."""
    with reading(folder):
        settings = dict(_flat(yaml.safe_load((folder / "config.yaml").read_bytes()) or {}))
    if not {"model", "data", "logger"} <= settings.keys():  # the logger comes last
        raise WordlabError(f"The run in {folder} is damaged: its config.yaml is cut short.")
    return settings


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise WordlabError(f"The run in {folder} is damaged ({type(error).__name__}: {error}).") from error


def _run_folders(top: Path) -> Iterator[Path]:
    seen = set()  # Links may lead in a circle.
    for place, inside, files in os.walk(top, followlinks=True):
        folder = Path(place)
        inside[:] = sorted((name for name in inside if name[0] != "."), key=lambda name: name.zfill(9))
        if folder.resolve() in seen:
            inside.clear()
        # A job that could not start leaves only a log, which is also a name that people give their own.
        elif "provenance.json" in files or (not inside and [name for name in files if name[0] != "."] == ["train.log"]):
            inside.clear()
            yield folder
        seen.add(folder.resolve())


def _read(folder: Path) -> Result:
    with reading(folder):
        provenance = check_format(read_json(folder / "provenance.json"), folder)
        return Result(
            folder,
            read_json(folder / "model" / "model.json")["task"],
            read_settings(folder),
            dict(read_json(folder / "metrics.json")),
            provenance["versions"],
            {split: list(files.values()) for split, files in provenance["data"].items()},
            digest(provenance.get("code")),
            Outcomes.load(folder),
        )


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix.rstrip(".") if key == "name" and prefix else f"{prefix}{key}", _unescaped(value)


def _unescaped(value: Any) -> Any:
    """config.yaml guards `${` with backslashes, which the user did not type."""
    if isinstance(value, list):
        return [_unescaped(item) for item in value]
    return re.sub(r"(\\*)\1\\\$\{", r"\1${", value) if isinstance(value, str) else value


def _fate(folder: Path) -> str:
    log = folder / "train.log"
    _, failed, cause = (log.read_text("utf-8", "replace") if log.exists() else "").rpartition("Failed: ")
    lines = cause.strip().split("\n")
    return f"failed: {lines[-1] if cause.startswith('Traceback') else lines[0]}" if failed else "has not finished."
