"""Commands that train and score."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import wordlab
from wordlab.cli.lines import JsonOption, print_json
from wordlab.cli.tables import print_table
from wordlab.reports.text import finite
from wordlab.startup import import_lightning

if TYPE_CHECKING:
    from wordlab.experiment.sweeps import Job

Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Such as model=cbow data.train=corpus.txt.", show_default=False),
]


def train(
    overrides: Overrides = None,
    multirun: Annotated[bool, typer.Option("--multirun", "-m", help="Sweep over values like seed=1,2,3.")] = False,
    config_dir: Annotated[Path | None, typer.Option("--config-dir", "-cd", help="Your own conf/ folder.")] = None,
    config_path: Annotated[
        Path | None, typer.Option("--config-path", "-cp", help="Start from the config.yaml in this folder.")
    ] = None,
    config_name: Annotated[
        str | None, typer.Option("--config-name", "-cn", help="Start from this file in the config folder.")
    ] = None,
    cfg: Annotated[Literal["job"] | None, typer.Option(help="Print the config instead of training.")] = None,
) -> None:
    """Train a model, score it and save it. A first argument RUN/config.yaml repeats that run."""
    from wordlab.experiment.overrides import split_resume
    from wordlab.experiment.run_folder import is_sweep

    overrides = overrides or []
    if overrides and _is_config_file(overrides[0]):
        file, overrides = Path(overrides[0]), overrides[1:]
        config_path, config_name = file.parent, file.name
    if config_path and config_dir:
        config_name = str(config_path.absolute() / (config_name or "config"))
    elif config_path:
        config_dir, config_name = config_path, config_name or "config"
    stopped, _ = split_resume(overrides)
    if cfg:
        import_lightning()
        from wordlab.experiment.composition import ConfigSource
        from wordlab.experiment.preview import preview

        print(preview(overrides, ConfigSource(config_dir, config_name), multirun), end="")
    elif is_sweep(stopped) if stopped else multirun:
        jobs = wordlab.sweep(overrides, config_dir=config_dir, config_name=config_name)
        _print_jobs(jobs)
        raise typer.Exit(0 if all(job.run for job in jobs) else 1)
    else:
        run = wordlab.train(overrides, config_dir=config_dir, config_name=config_name)
        if os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0":  # once, under torchrun or srun
            _print_scores(run.metrics)
            print(f"\nSaved in {run.folder}")


def evaluate(
    source: Annotated[Path, typer.Argument(help="A run folder, or a file of word vectors.", show_default=False)],
    overrides: Overrides = None,
    json: JsonOption = False,
) -> None:
    """Score a saved model, on its own test data or on data.test=FILE."""
    scores = wordlab.evaluate(source, overrides or [])
    if json:
        print_json({key: finite(value) for key, value in scores.items()})
    else:
        _print_scores(scores)


def _is_config_file(argument: str) -> bool:
    return argument.endswith((".yaml", ".yml")) and ("=" not in argument or Path(argument).is_file())


def _print_scores(scores: dict[str, Any]) -> None:
    print_table(["Score", "Value"], scores.items())


def _print_jobs(jobs: "list[Job]") -> None:
    shared = set.intersection(*(set(job.overrides) for job in jobs))
    runs = [job.run for job in jobs if job.run]
    headlines = [next((key for key in run.metrics if key.startswith("test/")), None) for run in runs]
    keys = [*filter(None, dict.fromkeys([*(run.objective for run in runs), *headlines])), "train/seconds"]
    rows = [
        [
            " ".join(override for override in job.overrides if override not in shared),
            *(job.run.metrics.get(key) if job.run else None for key in keys),
            job.run.folder if job.run else "failed",
        ]
        for job in jobs
    ]
    print_table(["Job", *keys, "Folder"], rows)
    _print_best(runs)


def _print_best(runs: "list[wordlab.Run]") -> None:
    from wordlab.reports.runs import read_runs

    costs = {run.folder: cost for run in runs if (cost := run.cost()) is not None}
    if len(costs) < 2:
        return
    first, *others = read_runs(costs)[0]
    if all((other.basis, other.validation) == (first.basis, first.validation) for other in others):
        print(f"\nBest by {runs[0].objective}: {min(costs, key=costs.__getitem__)}")
    else:  # a smaller vocabulary, for one, makes any perplexity look better
        print("\nThese scores cannot all be compared. `wordlab compare` says why.")


COMMANDS = [train, evaluate]
