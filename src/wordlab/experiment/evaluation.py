"""Scoring a saved model, or a file of word vectors."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from wordlab.errors import WordlabError
from wordlab.experiment.run_folder import Run, holds_vectors, load_model, load_vectors
from wordlab.metrics.vector_scores import evaluate_vectors


def evaluate(source: str | Path | Run, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """A model's scores on its own test data, or on the data that the overrides name.

    Args:
        source: A run folder, or a file of word vectors.
        overrides: Such as ["data.test=other.txt"], or ["data.analogies=questions.txt"] for word vectors.
    """
    path = Path(source).expanduser()
    given = dict(override.partition("=")[::2] for override in overrides)
    if holds_vectors(path) and not (path.is_dir() and "data.test" in given):
        return _evaluate_vectors(path, given)
    return _evaluate_model(path, overrides, list(given))


def _evaluate_vectors(path: Path, given: dict[str, str]) -> dict[str, Any]:
    """Needs neither torch nor Hydra, whose imports would take longer than the scoring."""
    stored = yaml.safe_load((path / "config.yaml").read_bytes())["data"] if path.is_dir() else {}
    return evaluate_vectors(partial(load_vectors, path), stored, given)


def _evaluate_model(run: Path, overrides: Sequence[str], keys: list[str]) -> dict[str, Any]:
    from wordlab.experiment.composition import ConfigSource, compose
    from wordlab.experiment.trainer import make_trainer, process_settings
    from wordlab.experiment.validation import complete, settings
    from wordlab.registry import lookup

    config = complete(compose(overrides, ConfigSource(run, "config")))
    changed = {key.removeprefix("model.") for key in keys if key.startswith("model.")}
    model = load_model(run, {name: value for name, value in settings(config, "model").items() if name in changed})
    with process_settings(config):
        data = lookup("data", config["data"]["name"])(**settings(config, "data"))
        data.prepare(model.parts)
        task = lookup("task", model.task)(model, data, config)
        if not (batches := task.batches("test")):
            raise WordlabError(f"{run} has no test data. Give some with data.test=FILE.")
        make_trainer(config["trainer"]).test(task, batches, verbose=False)
    return task.scores
