"""Scoring a saved model, or a file of word vectors."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from wordlab.errors import WordlabError
from wordlab.experiment.run_folder import Run, holds_vectors, load_model, load_vectors
from wordlab.metrics.vector_scores import evaluate_vectors

_FIXED_BY_TRAINING = re.compile(
    r"data\.(valid|tokenizer|lowercase|min_count|max_vocab|holdout|split_seed)$|(optimizer|schedule|logger|seed)\b"
)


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
    from wordlab.experiment.provenance import check_same_data
    from wordlab.experiment.trainer import make_trainer, process_settings
    from wordlab.experiment.validation import complete, settings
    from wordlab.registry import lookup

    if fixed := list(filter(_FIXED_BY_TRAINING.match, keys)):
        raise WordlabError(f"{fixed[0]} was settled in training. To score other data, give data.test=FILE.")
    if "data.test" in keys:
        overrides = ["data.encoding=utf-8", *overrides]  # that of the training files says nothing about a new one
    config = complete(compose([*overrides, "init_from=null"], ConfigSource(run, "config")))
    changed = {key.removeprefix("model.") for key in keys if key.startswith("model.")}
    cls = lookup("model", config["model"]["name"])
    if fixed := sorted(changed - set(cls.scoring_settings)):
        raise WordlabError(f"model.{fixed[0]} was settled in training. Train another run to change it.")
    model = load_model(run, {name: value for name, value in settings(config, "model").items() if name in changed})
    with process_settings(config):
        data = lookup("data", config["data"]["name"])(**settings(config, "data"))
        data.prepare(model.parts)
        if not config["data"]["test"]:
            check_same_data(data, run)  # or the held-out part was cut from other text
        task = lookup("task", model.task)(model, data, config)
        if not (batches := task.batches("test")):
            raise WordlabError(f"{run} has no test data. Give some with data.test=FILE.")
        make_trainer(config["trainer"]).test(task, batches, verbose=False)
    return task.scores
