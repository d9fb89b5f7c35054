"""Scoring a saved model, or a file of word vectors."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError, suggest
from wordlab.experiment.run_folder import Run, holds_vectors, load_model, load_vectors
from wordlab.metrics.vector_scores import VectorScoring, VectorTests
from wordlab.reports.runs import read_settings
from wordlab.startup import import_lightning

_FOR_SCORING = re.compile(r"threads|trainer(\.(accelerator|precision|deterministic))?|data(\.\w+)?|model\.\w+")
# A plugin's data module may have keys of its own, so here it is the useless ones that are listed.
_DATA_FOR_TRAINING = re.compile(
    r"data\.(valid|tokenizer|lowercase|min_count|max_vocab|max_length|ngrams|phrase\w+|holdout|split_seed)"
)


def evaluate(source: str | Path | Run, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """A model's scores on its own test data, or on the data that the overrides name.

    Args:
        source: A run folder, or a file of word vectors.
        overrides: Such as ["data.test=other.txt"], or ["data.analogies=questions.txt"] for word vectors.
    """
    path, given = Path(source).expanduser(), {}
    if overrides:  # only then is Hydra worth importing
        from wordlab.experiment.overrides import as_list, as_values

        given = as_values(overrides := as_list(overrides))
    if not path.exists():
        raise WordlabError(f"{path}: no such run or vector file.")
    if holds_vectors(path) and not (path.is_dir() and "data.test" in given):
        return _evaluate_vectors(path, given)
    return _evaluate_model(path, overrides, list(given))


def _evaluate_vectors(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    """Needs no torch, whose import would take longer than the scoring."""
    if given.keys() & {"data.analogies", "data.similarity"}:  # then only those are scored
        given = {"data.analogies": None, "data.similarity": None} | given
    settings = (read_settings(path) if path.is_dir() else {}) | _checked_scoring(given)
    tests = VectorTests({key.removeprefix("data."): value for key, value in settings.items()})
    scores, sections = tests.score(load_vectors(path, tests.settings.encoding))
    if not scores:
        raise WordlabError("There is nothing to score the vectors on. Give data.analogies or data.similarity.")
    for section in sections:
        scores[f"analogy_accuracy/{section.section}"] = section.accuracy
        scores[f"analogy_coverage/{section.section}"] = section.answered / section.questions
    return {f"test/{key}": value for key, value in scores.items()}


def _checked_scoring(given: dict[str, Any]) -> dict[str, Any]:
    if not given:
        return {}
    from wordlab.experiment.checking import checked_value

    types = {f"data.{name}": annotation for name, annotation in VectorScoring.__annotations__.items()}
    if unknown := [key for key in given if key not in types]:
        raise WordlabError(f"{unknown[0]} has no part in scoring word vectors. {suggest(unknown[0], types)}")
    return {key: checked_value(key, value, types[key]) for key, value in given.items()}


def _refuse_useless(run: Path, keys: list[str]) -> None:
    for key in keys:
        if not _FOR_SCORING.fullmatch(key) or _DATA_FOR_TRAINING.fullmatch(key):
            raise WordlabError(
                f"{key} has no part in scoring, or was settled in training. To score other data, give data.test=FILE."
            )
        if key.startswith(("data.analog", "data.similarity")) and not holds_vectors(run):
            raise WordlabError(f"{key} scores word vectors, and {run} holds another kind of model.")


def _evaluate_model(run: Path, overrides: Sequence[str], keys: list[str]) -> dict[str, Any]:
    import_lightning()
    from wordlab.experiment.composition import ConfigSource, compose
    from wordlab.experiment.provenance import check_same_data
    from wordlab.experiment.trainer import make_trainer, process_settings
    from wordlab.experiment.validation import complete, settings
    from wordlab.registry import lookup

    _refuse_useless(run, keys)
    if "data.test" in keys:
        overrides = ["data.encoding=utf-8", *overrides]  # that of the training files says nothing about a new one
    if "trainer" not in keys:  # the devices that it was trained on may not be here
        overrides = ["trainer.accelerator=cpu", *overrides]
    config = complete(compose([*overrides, "trainer.devices=1", "init_from=null"], ConfigSource.of_run(run)))
    if "data.train" in keys and config["data"]["test"]:  # with no test file, it says where the held-out text has moved
        raise WordlabError("data.train has no part in scoring. To score other data, give data.test=FILE.")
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
        make_trainer(task.trainer_options()).test(task, batches, verbose=False)
    return task.scores
