"""The configs that a command would train with, for `--cfg job`."""

from collections.abc import Iterator, Sequence

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import open_dict

from wordlab.errors import WordlabError
from wordlab.experiment.composition import ConfigSource, compose, hydra_overrides, hydra_session
from wordlab.experiment.overrides import as_typed, split_resume
from wordlab.experiment.provenance import as_yaml
from wordlab.experiment.validation import complete


def preview(overrides: Sequence[str], source: ConfigSource, multirun: bool) -> str:
    """YAML with one document for each run."""
    stopped, overrides = split_resume(overrides)
    if stopped:
        raise WordlabError(f"A resumed run keeps its settings. They are in the config.yaml under {stopped}.")
    return "---\n".join(_jobs(overrides, source)) if multirun else as_yaml(complete(compose(overrides, source)))


def _jobs(overrides: Sequence[str], source: ConfigSource) -> Iterator[str]:
    """Each job of a sweep. A search has not drawn its values yet, so it gives the config that they will go into."""
    with hydra_session(source) as hydra:
        overrides = hydra_overrides(hydra, overrides, source)
        parsed = OverridesParser.create(hydra.config_loader).parse_overrides(overrides)
        searching = "sweep" in hydra.compose_config(source.primary, overrides, RunMode.MULTIRUN)
        known = [override for override in parsed if not (searching and override.is_sweep_override())]
        for job in BasicSweeper.split_arguments(known, None)[0]:
            composed = hydra.compose_config(source.primary, job, RunMode.RUN)
            with open_dict(composed):
                composed.pop("sweep", None)
            title = "Each trial changes the searched keys of this" if searching else " ".join(as_typed(job))
            yield f"# {title}\n{as_yaml(complete(composed))}"
