"""Starting runs: one, or a sweep of many."""

import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from wordlab.errors import WordlabError
from wordlab.experiment import training
from wordlab.experiment.composition import ConfigSource, compose, hydra_overrides, hydra_session
from wordlab.experiment.overrides import quoted
from wordlab.experiment.run_folder import Run, claim_folder
from wordlab.experiment.validation import complete
from wordlab.storage import cached_text

Sentences = Iterable[str] | Iterable[Sequence[str]]


@dataclass(frozen=True)
class Job:
    """One run of a sweep. It has either a `run` or an `error`."""

    overrides: list[str]
    run: Run | None = None
    error: str | None = None


def train(
    overrides: Sequence[str] = (),
    *,
    sentences: Sentences | None = None,
    config_dir: str | Path | None = None,
    config_name: str | None = None,
) -> Run:
    """Trains, scores and saves one model.

    Args:
        overrides: As on the command line, such as ["model=cbow", "data.train=corpus.txt"].
        sentences: Training text held in memory, in place of `data.train`: strings, or lists of tokens.
        config_dir: A folder of your own YAML files, laid out like conf/.
        config_name: A file in that folder to start from, such as a run's config.yaml.
    """
    if isinstance(overrides, str) or isinstance(sentences, str):
        raise WordlabError("Overrides and sentences are lists of strings, not one string.")
    if sentences is not None:
        if any(override.startswith("data.train=") for override in overrides):
            raise WordlabError("Give either sentences or data.train, not both.")
        overrides = [*_as_overrides(sentences), *overrides]
    return training.run(complete(compose(overrides, ConfigSource(config_dir, config_name))))


def sweep(
    overrides: Sequence[str], *, config_dir: str | Path | None = None, config_name: str | None = None
) -> list[Job]:
    """Runs every combination of the values that the overrides list, such as ["model=skipgram,cbow", "seed=1,2"].

    Each job gets a numbered folder inside `run_dir`. One that fails does not stop the others.
    """
    source = ConfigSource(config_dir, config_name)
    with hydra_session(source) as hydra:
        overrides = hydra_overrides(hydra, overrides)
        run_dir = hydra.compose_config(source.primary, overrides, RunMode.MULTIRUN).get("run_dir")
        folder = claim_folder(run_dir and str(run_dir), "sweep")
        quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra/hydra_logging=none"]
        overrides = [f"hydra.sweep.dir={quoted(str(folder))}", *quiet, *overrides]
        try:
            batches = hydra.multirun(source.primary, _run_job, overrides, with_log_configuration=False)
        finally:
            if {path.name for path in folder.iterdir()} <= {"multirun.yaml"}:  # no job started
                (folder / "multirun.yaml").unlink(missing_ok=True)
                with suppress(OSError):
                    folder.rmdir()
    return [result.return_value for batch in batches for result in batch]


def _run_job(composed: DictConfig) -> Job:
    hydra = HydraConfig.get()
    overrides = [override.lstrip("+") for override in hydra.overrides.task]
    print(f"Job {hydra.job.num}: {' '.join(overrides)}", file=sys.stderr)
    try:
        config = complete(composed) | {"run_dir": hydra.runtime.output_dir}
        if "group" in config["logger"]:
            config["logger"]["group"] = config["logger"]["group"] or Path(hydra.sweep.dir).name
        return Job(overrides, run=training.run(config))
    except Exception as error:
        detail = str(error) if isinstance(error, WordlabError) else traceback.format_exc()
        print(f"Job {hydra.job.num} failed: {detail}", file=sys.stderr)
        return Job(overrides, error=str(error))


def _as_overrides(sentences: Sentences) -> list[str]:
    """Puts sentences in the cache as a file, so that the run's config can be run again."""
    tokenised = False

    def lines() -> Iterator[str]:
        nonlocal tokenised
        for sentence in sentences:
            if isinstance(sentence, str):
                yield sentence.removesuffix("\n")
                continue
            tokenised, line = True, " ".join(sentence)
            if spaced := [token for token in sentence if len(token.split()) > 1]:
                raise WordlabError(f"The token '{spaced[0]}' holds a space. Join its words with an underscore.")
            yield line

    path = cached_text("sentences.txt", lines())
    return [f"data.train={quoted(path)}", *["data.tokenizer=whitespace"] * tokenised]
