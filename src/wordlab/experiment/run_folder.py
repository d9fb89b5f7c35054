"""A run's folder: saving the model in it, and loading it back. Loading runs no pickle."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError

from wordlab.errors import WordlabError
from wordlab.storage import FORMAT, atomic, check_format, read_json, write_json
from wordlab.vectors import Vectors

if TYPE_CHECKING:
    from wordlab.tasks.model import Model

SWEEP_FILE = "sweep.json"
WORD_VECTORS = "word_vectors"


@dataclass(frozen=True)
class Run:
    """A finished run. It can be passed wherever a run folder's path is wanted."""

    folder: Path
    metrics: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def objective(self) -> str | None:
        """The validation score by which runs of this task are ranked."""
        return read_card(self.folder)["objective"]

    def cost(self) -> float | None:
        """That score at the best checkpoint, negated if more is better."""
        card = read_card(self.folder)
        score = self.metrics.get(card["objective"])
        return -score if score is not None and card["mode"] == "max" else score


def is_sweep(folder: Path) -> bool:
    return (folder / SWEEP_FILE).is_file()


def save_model(model: "Model", run: Path, objective: str | None = None, mode: str = "min") -> None:
    from safetensors.torch import save_file

    from wordlab.tasks.embedding.model import EmbeddingModel

    parts = model.stored_parts()
    with atomic(run / "model") as folder:
        card = {"task": model.task, "model": model.name, "settings": model.settings, "parts": list(parts)}
        write_json(folder / "model.json", {"format": FORMAT} | card | {"objective": objective, "mode": mode})
        names = _stored_names(model)
        save_file(
            {name: tensor.contiguous() for name, tensor in model.state_dict().items() if names[name] == name},
            folder / "weights.safetensors",
        )
        if isinstance(model, EmbeddingModel):
            parts = parts | {WORD_VECTORS: model.word_vectors()}  # so that queries need no torch
        for name, part in parts.items():
            (folder / name).mkdir()
            part.save(folder / name)


def _stored_names(model: "Model") -> dict[str, str]:
    """The name that each tensor is stored under. Tied weights are stored once, under their first name."""
    first: dict[int, str] = {}
    return {name: first.setdefault(id(tensor), name) for name, tensor in model.state_dict(keep_vars=True).items()}


def load(source: str | Path | Run, encoding: str = "utf-8", device: str = "cpu") -> Any:
    """Opens a run folder, or a file of word vectors, for predictions and queries.

    Args:
        encoding: That of a vector file.
        device: Where a neural model predicts, such as "cuda".
    """
    if holds_vectors(Path(source)):
        if device != "cpu":
            raise WordlabError("Word vectors are queried on the CPU, so they take no device.")
        return load_vectors(source, encoding)
    from wordlab.nn.devices import find_device

    model = load_model(Path(source))
    if model.closed_form and device != "cpu":
        raise WordlabError(f"model={model.name} predicts on the CPU, so it takes no device.")
    return model.to(find_device(device)).predictor()


def holds_vectors(source: Path) -> bool:
    return not source.expanduser().is_dir() or read_card(source)["task"] == "embedding"


def load_vectors(source: str | Path | Run, encoding: str = "utf-8") -> Vectors:
    path = Path(source).expanduser()
    if not path.is_dir():
        return Vectors.read(path, encoding)
    if not holds_vectors(path):
        raise WordlabError(f"{path} holds a {read_card(path)['task']} model, not word vectors.")
    with _reading(path):
        return Vectors.load(path / "model" / WORD_VECTORS)


def load_model(run: Path, changed_settings: Mapping[str, Any] | None = None) -> "Model":
    """The run's model, ready to predict."""
    from safetensors.torch import load_file

    from wordlab.registry import lookup

    card, folder = read_card(run), run.expanduser() / "model"
    cls = lookup("model", card["model"])
    with _reading(run):
        kinds = cls.data_parts() | dict.fromkeys(cls.vector_settings(), Vectors)
        parts = {name: kinds[name].load(folder / name) for name in card["parts"]}
        model = cls.build(parts, card["settings"] | dict(changed_settings or {}))
        weights = load_file(folder / "weights.safetensors")
    try:
        model.load_state_dict({name: weights[stored] for name, stored in _stored_names(model).items()})
    except (KeyError, RuntimeError):
        raise WordlabError(f"The weights in {run} do not fit model={cls.name} with these settings.") from None
    return model.eval()


def read_card(run: Path) -> dict[str, Any]:
    path = run.expanduser() / "model" / "model.json"
    if not path.exists():
        raise WordlabError(f"{run} is not the folder of a finished run. {_instead(run.expanduser())}")
    with _reading(run):
        card = check_format(read_json(path), run)
        return card | {key: card[key] for key in ("task", "model", "settings", "parts")}


def _instead(path: Path) -> str:
    """What to do about a path that was taken for a finished run."""
    if (path / "provenance.json").exists():
        return f"It has no model yet: see its train.log, or go on with resume={path}."
    if inside := max(path.glob("*/metrics.json"), default=None):
        return f"Name one of the runs in it, such as {inside.parent}."
    if above := next((folder for folder in path.parents if (folder / "provenance.json").exists()), None):
        return f"Did you mean {above}?"
    if path.is_dir():
        return "It has no model/model.json."
    if path.exists():
        return "Taggers, classifiers and language models can start from a vector file, with model.vectors."
    return "It does not exist."


@contextmanager
def _reading(run: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise WordlabError(f"The model in {run} is damaged ({type(error).__name__}: {error}).") from error
