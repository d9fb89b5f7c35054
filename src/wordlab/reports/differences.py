"""Which settings tell runs apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wordlab.reports.outcomes import digest
from wordlab.reports.runs import Result
from wordlab.reports.text import setting

# Apart from the seed, these say how a run is recorded and change none of its results.
_BOOKKEEPING = (
    "seed",
    "run_dir",
    "logger",
    "resume",
    "checkpoint_minutes",
    "trainer.enable_progress_bar",
    "trainer.log_every_n_steps",
)


def shown_settings(runs: Sequence[Result]) -> list[dict[str, Any]]:
    """Each run's settings, with a file known by its contents and named by as little of its path as will do."""
    shown: list[dict[str, Any]] = [{} for _ in runs]
    for key in dict.fromkeys(key for run in runs for key in run.settings):
        if any(key == name or key.startswith(f"{name}.") for name in _BOOKKEEPING):
            continue
        having = [(run, values) for run, values in zip(runs, shown, strict=True) if key in run.settings]
        identities = [_identity(run, key) for run, _ in having]
        first: dict[str, Any] = {}
        for identity, (run, _) in zip(identities, having, strict=True):
            first.setdefault(identity, run.settings[key])
        names = _distinct_names(first)
        for identity, (_, values) in zip(identities, having, strict=True):
            values[key] = names[identity]
    return shown


def differing(settings: Sequence[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """The keys that tell the runs apart, and those whose values only go with the model.

    A key that some models lack, and on which all the others agree, is in neither. But any run can have any
    of the trainer's keys, so there a lack is a difference.
    """
    keys = [key for key in dict.fromkeys(key for values in settings for key in values) if key != "model"]
    models = {values["model"] for values in settings}
    within = [
        key for key in keys if len({(values["model"], setting(values.get(key))) for values in settings}) > len(models)
    ]
    between = [
        key
        for key in keys
        if len({setting(values.get(key)) for values in settings if key in values or key.startswith("trainer.")}) > 1
    ]
    return ["model", *within], [key for key in between if key not in within]


def _identity(run: Result, key: str) -> str:
    contents = run.hashes.get(key.removeprefix("data.")) if run.settings[key] else None
    return digest(contents or setting(run.settings[key]))


def _distinct_names(values: dict[str, Any]) -> dict[str, Any]:
    for parts in (1, 2, 3):
        names = {identity: _tail(value, parts) for identity, value in values.items()}
        if len(set(map(setting, names.values()))) == len(names):
            return names
    return {identity: f"{setting(_tail(value, 1))} ({identity[:6]})" for identity, value in values.items()}


def _tail(value: Any, parts: int) -> Any:
    if isinstance(value, list):
        return [_tail(item, parts) for item in value]
    if isinstance(value, str) and Path(value).is_absolute():
        least = 2 if Path(value).name.isdigit() else 1  # a job's number says nothing without its sweep
        return Path(*Path(value).parts[-max(parts, least) :]).as_posix()
    return value
