"""Starting or resuming one run."""

from collections.abc import Sequence
from pathlib import Path

from wordlab.data.sentences import Sentences, cache_sentences
from wordlab.errors import WordlabError
from wordlab.experiment import training
from wordlab.experiment.composition import ConfigSource, compose
from wordlab.experiment.overrides import quoted, split_resume
from wordlab.experiment.run_folder import Run, is_sweep
from wordlab.experiment.validation import complete
from wordlab.storage import read_json

_FREE_ON_RESUME = (
    "threads",
    "checkpoint_minutes",
    "logger.",
    "data.train",
    "data.valid",
    "data.test",
    "model.vectors",
    "init_from",
)


def train(
    overrides: Sequence[str] = (),
    *,
    sentences: Sentences | None = None,
    config_dir: str | Path | None = None,
    config_name: str | None = None,
) -> Run:
    """Trains, scores and saves one model.

    Args:
        overrides: As on the command line, such as ["model=cbow", "data.train=corpus.txt"] or ["resume=RUN"].
        sentences: Training text held in memory, in place of `data.train`: strings, or lists of tokens.
        config_dir: A folder of your own YAML files, laid out like conf/.
        config_name: A file in that folder to start from, such as a run's config.yaml.
    """
    stopped, overrides = split_resume(overrides, config_name)
    if sentences is not None:
        if any(override.startswith("data.train=") for override in overrides):
            raise WordlabError("Give either sentences or data.train, not both.")
        path, tokenised = cache_sentences(sentences)
        overrides = [f"data.train={quoted(path)}", *overrides]
        inherits = stopped or any(override.startswith("init_from=") for override in overrides)
        if tokenised and not inherits:  # a trained model keeps its tokenizer
            overrides.insert(0, "data.tokenizer=whitespace")
    if stopped:
        return resume(stopped, overrides)
    composed = compose(overrides, ConfigSource(config_dir, config_name))
    if "sweep" in composed:
        raise WordlabError("A search is a sweep: add -m, or call wordlab.sweep.")
    return training.run(complete(composed))


def resume(folder: Path, overrides: Sequence[str] = ()) -> Run:
    """Goes on with a run from its last checkpoint. A finished run is returned as it is."""
    if is_sweep(folder):
        raise WordlabError(f"{folder} is a sweep. Resume it with wordlab.sweep.")
    if not (folder / "provenance.json").exists():
        raise WordlabError(f"{folder} is not the folder of a run.")
    if refused := [override for override in overrides if not override.startswith(_FREE_ON_RESUME)]:
        raise WordlabError(f"A resumed run keeps its settings. To go on with {refused[0]}, use init_from={folder}.")
    if (folder / "metrics.json").exists():
        if overrides:
            raise WordlabError(f"{folder} has finished. See `wordlab evaluate`, or start from it with init_from.")
        return Run(folder, read_json(folder / "metrics.json"))
    config = complete(compose(overrides, ConfigSource.of_run(folder)))
    return training.run(config | {"run_dir": str(folder)}, resuming=True)
