"""Train, score and compare word vectors, taggers, classifiers, language models and translators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordlab.errors import WordlabError
from wordlab.startup import import_lightning

if TYPE_CHECKING:
    from wordlab.data.cooccurrence import cooccurrences
    from wordlab.experiment.evaluation import evaluate
    from wordlab.experiment.launch import train
    from wordlab.experiment.run_folder import Run, load
    from wordlab.experiment.sweeps import sweep
    from wordlab.registry import register
    from wordlab.reports.comparison import compare
    from wordlab.reports.page import report

__all__ = [
    "Run",
    "WordlabError",
    "compare",
    "cooccurrences",
    "evaluate",
    "load",
    "register",
    "report",
    "sweep",
    "train",
]

# Imported on first use: training needs Lightning, which takes seconds that a query should not wait for.
_HOMES = {
    "Run": "experiment.run_folder",
    "compare": "reports.comparison",
    "cooccurrences": "data.cooccurrence",
    "evaluate": "experiment.evaluation",
    "load": "experiment.run_folder",
    "register": "registry",
    "report": "reports.page",
    "sweep": "experiment.sweeps",
    "train": "experiment.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wordlab' has no attribute '{name}'")
    if name in ("train", "sweep", "cooccurrences"):
        import_lightning()
    return getattr(import_module(f"wordlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
