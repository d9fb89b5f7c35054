"""Many runs from one command, spread out by one of Hydra's launchers."""

import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict

from wordlab.errors import Interrupted, WordlabError, printable
from wordlab.experiment import launch, training
from wordlab.experiment.claims import abandon, new_folder
from wordlab.experiment.composition import ConfigSource, hydra_overrides, hydra_session
from wordlab.experiment.overrides import as_typed, quoted, split_resume
from wordlab.experiment.run_folder import SWEEP_FILE, Run, is_sweep
from wordlab.experiment.signals import STOP_FILE, on_signal, resume_command, stopped_by
from wordlab.experiment.validation import complete
from wordlab.storage import FORMAT, check_format, read_json, write_json

_LAUNCHER = re.compile(r"\+*hydra[/.]launcher")
_NO_HYDRA_FILES = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra/hydra_logging=none"]


@dataclass(frozen=True)
class Job:
    """One run of a sweep. It has either a `run` or an `error`."""

    overrides: list[str]
    run: Run | None = None
    error: str | None = None


def sweep(
    overrides: Sequence[str], *, config_dir: str | Path | None = None, config_name: str | None = None
) -> list[Job]:
    """Runs every combination of values such as ["model=skipgram,cbow", "seed=1,2"], or a search ["sweep=NAME"].

    Each job gets a numbered folder inside `run_dir`. One that fails does not stop the others.
    With ["resume=FOLDER"], finished jobs are skipped and the others go on.
    """
    stopped, overrides = split_resume(overrides, config_name)
    if stopped:
        return _resume(stopped, overrides)
    source = ConfigSource(config_dir and str(config_dir), config_name)
    with hydra_session(source) as hydra:
        config = hydra.compose_config(source.primary, hydra_overrides(hydra, overrides, source), RunMode.MULTIRUN)
    run_dir = config.get("run_dir")
    with new_folder(run_dir and str(run_dir), "sweep") as folder:
        command = {"overrides": overrides, "config": [source.folder, source.name], "cwd": str(Path.cwd())}
        write_json(folder / SWEEP_FILE, {"format": FORMAT} | command)
        try:
            jobs = _run_jobs(folder, overrides, source)
            if not any(folder.glob("*/config.yaml")):
                raise WordlabError(f"No job could start. {jobs[0].error}")
            return jobs
        except WordlabError:
            if not any(folder.glob("*/config.yaml")):  # so that the same run_dir serves once the mistake is mended
                for job in folder.glob("[0-9]*"):
                    abandon(job, "train.log")
                abandon(folder, SWEEP_FILE, "multirun.yaml", "trials.json")
            raise


def _resume(folder: Path, overrides: list[str]) -> list[Job]:
    """Runs the sweep's command again, with another launcher if one is given."""
    if not is_sweep(folder):
        raise WordlabError(f"{folder} is not the folder of a sweep.")
    if refused := [override for override in overrides if not _LAUNCHER.match(override)]:
        raise WordlabError(f"A resumed sweep keeps its settings, so {refused[0]} cannot be given.")
    stored, folder = check_format(read_json(folder / SWEEP_FILE), folder), folder.resolve()
    replaced = any(override.startswith("hydra/launcher") for override in overrides)
    kept = [override for override in stored["overrides"] if not (replaced and _LAUNCHER.match(override))]
    with chdir(stored["cwd"]):  # the overrides name files from there
        return _run_jobs(folder, [*kept, *overrides], ConfigSource(*stored["config"]))


def _run_jobs(folder: Path, overrides: list[str], source: ConfigSource) -> list[Job]:
    stop, received = folder / STOP_FILE, []

    def ask_jobs_to_stop(number: int) -> None:
        received.append(number)
        stop.touch()

    stop.unlink(missing_ok=True)
    with hydra_session(source) as hydra, on_signal(ask_jobs_to_stop):
        overrides = [
            f"hydra.sweep.dir={quoted(str(folder))}",
            *_NO_HYDRA_FILES,
            *hydra_overrides(hydra, overrides, source),
        ]
        config = hydra.compose_config(source.primary, overrides, RunMode.MULTIRUN)
        at_once = _jobs_at_once(config.hydra.launcher)
        job = partial(_run_job, os.getpid(), max(1, torch.get_num_threads() // at_once) if at_once > 1 else None)
        if "sweep" in config:
            from wordlab.experiment.search import search

            jobs = search(hydra, config, job, at_once)
        else:
            batches = hydra.multirun(source.primary, job, overrides, with_log_configuration=False)
            jobs = [result.return_value for batch in batches for result in batch]
    if stop.exists():
        stop.unlink()
        raise Interrupted(received[0] if received else signal.SIGINT, resume_command(folder))
    return jobs


def _jobs_at_once(launcher: DictConfig) -> int:
    """How many jobs share this machine's cores."""
    if "n_jobs" not in launcher:
        return 1
    from joblib import effective_n_jobs

    return effective_n_jobs(launcher.n_jobs)


def _run_job(parent: int, threads: int | None, composed: DictConfig) -> Job:
    hydra = HydraConfig.get()
    folder = Path(hydra.sweep.dir, str(hydra.job.num))
    overrides = as_typed(hydra.overrides.task)
    stop, elsewhere = folder.parent / STOP_FILE, os.getpid() != parent
    if elsewhere:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # an idle worker that died would take its pool with it
        os.environ["TTY_COMPATIBLE"] = "0"  # jobs that share a terminal cannot each draw a progress bar
    try:
        if not stop.exists():
            with stopped_by(stop) if elsewhere else nullcontext():
                return _try_job(composed, folder, overrides, threads)
    except Interrupted as interruption:
        if not elsewhere:
            signal.raise_signal(interruption.signal)  # the job's handler took the signal that was meant for the sweep
    return Job(overrides, error="interrupted")


def _try_job(composed: DictConfig, folder: Path, overrides: list[str], threads: int | None) -> Job:
    print(printable(f"Job {folder.name}: {' '.join(overrides)}"), file=sys.stderr)
    try:
        if (folder / "config.yaml").exists():
            return Job(overrides, run=launch.resume(folder))
        abandon(folder, "train.log", ".lock", "provenance.json")  # left if it was killed while reading its data
        with open_dict(composed):
            composed.pop("sweep", None)
        config = complete(composed)
        config |= {"run_dir": str(folder), "threads": config["threads"] or threads}
        if "group" in config["logger"]:
            config["logger"]["group"] = config["logger"]["group"] or folder.parent.name
        return Job(overrides, run=training.run(config))
    except Exception as error:
        detail = str(error) if isinstance(error, WordlabError) else traceback.format_exc()
        print(printable(f"Job {folder.name} failed: {detail}"), file=sys.stderr)
        if not (folder / "train.log").exists():
            folder.mkdir(exist_ok=True)
            (folder / "train.log").write_text(f"Failed: {detail}\n", encoding="utf-8")
        return Job(overrides, error=str(error))
