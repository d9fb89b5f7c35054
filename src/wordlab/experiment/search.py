"""Hyperparameter search: Optuna asks and is told, and Hydra's launcher runs the trials."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from wordlab.errors import WordlabError, suggest
from wordlab.experiment.signals import STOP_FILE
from wordlab.storage import read_json, write_json

try:
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
except ImportError:
    raise WordlabError("A search needs Optuna: install wordlab with its `sweep` extra.") from None

if TYPE_CHECKING:
    from wordlab.experiment.sweeps import Job


def search(hydra: Hydra, config: DictConfig, run_job: Callable[[DictConfig], "Job"], at_once: int) -> list["Job"]:
    """Looks for the settings with the best validation score, in `sweep.trials` runs."""
    settings, folder = config.sweep, Path(config.hydra.sweep.dir)
    if unknown := [key for key in settings if key not in ("trials", "parallel", "seed", "space")]:
        raise WordlabError(
            f"There is no setting sweep.{unknown[0]}. {suggest(str(unknown[0]), ['trials', 'parallel', 'seed'])}"
        )
    at_once = settings.parallel or at_once
    if not all(isinstance(number, int) and number > 0 for number in (settings.trials, at_once)):
        raise WordlabError("sweep.trials and sweep.parallel must be whole numbers above 0.")
    space, fixed = _space([f"++{key}={values}" for key, values in settings.space.items()], config.hydra.overrides.task)
    HydraConfig.instance().set_config(config)
    context = HydraContext(hydra.config_loader, Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=run_job, config=config)

    # A resumed search is told its earlier trials again, and draws on from another seed so as not to repeat them.
    asked = read_json(folder / "trials.json") if (folder / "trials.json").exists() else []
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=settings.seed + len(asked), constant_liar=True))
    for values in asked:
        study.enqueue_trial(values)
    jobs: list[Job] = []
    while len(jobs) < settings.trials and not (folder / STOP_FILE).exists():
        trials = [study.ask(space) for _ in range(min(at_once, settings.trials - len(jobs)))]
        asked[len(jobs) : len(jobs) + len(trials)] = [trial.params for trial in trials]
        write_json(folder / "trials.json", asked)
        batch = [[*fixed, *(f"{key}={value}" for key, value in trial.params.items())] for trial in trials]
        for trial, result in zip(trials, launcher.launch(batch, initial_job_idx=len(jobs)), strict=True):
            job = result.return_value
            cost = job.run.cost() if job.run else None
            if job.run and cost is None:
                raise WordlabError(
                    f"{job.run.folder} has no {job.run.objective} for the search to follow. "
                    "Give data.valid, or for word vectors data.analogies that the vocabulary covers."
                )
            study.tell(trial, cost, optuna.trial.TrialState.FAIL if cost is None else None)
            jobs.append(job)
    return jobs


def _space(ready: Sequence[str], typed: Sequence[str]) -> tuple[dict[str, BaseDistribution], list[str]]:
    """What is searched and what is fixed. The command line overrules the ready space, key by key."""
    parsed = OverridesParser.create().parse_overrides([*ready, *typed])
    overrides = {override.key_or_group: override for override in parsed}.values()
    space = {each.get_key_element(): _distribution(each) for each in overrides if each.is_sweep_override()}
    if not space:
        raise WordlabError("There is nothing to search. Give a range, such as 'optimizer.lr=interval(0.01,0.1)'.")
    return space, [str(each.input_line) for each in overrides if not each.is_sweep_override()]


def _distribution(override: Override) -> BaseDistribution:
    sweep: Any = override.value()
    if not override.is_interval_sweep():
        return CategoricalDistribution(list(override.sweep_string_iterator()))
    if isinstance(sweep.start, int) and isinstance(sweep.end, int):  # written as int(interval(...))
        return IntDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
    return FloatDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
