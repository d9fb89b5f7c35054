"""The contract that every model keeps, as one call for a plugin's own tests. It needs no test framework."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import yaml
from torch import Tensor

from wordlab.data.padding import pad
from wordlab.errors import WordlabError
from wordlab.experiment.launch import train
from wordlab.experiment.overrides import quoted
from wordlab.experiment.run_folder import load_model
from wordlab.registry import lookup
from wordlab.tasks.tagging.tokens import Sentences
from wordlab.text.lexicon import END

Probe = Callable[[Any, Any], Iterator[tuple[str, Tensor, Tensor]]]
"""Given a model and its data, yields what it varied, and the outputs that should be the same either way."""

GAIN, EXAMPLES = 0.1, 8


def check_model(name: str, overrides: Sequence[str] = (), *, probe: Probe | None = None) -> None:
    """Trains a model once, and raises an AssertionError that lists every part of the contract that it breaks.

    A model must learn, give every trainable parameter a gradient, compute the same in any batch, and compute the
    same after it is saved and loaded.

    Args:
        name: A registered model.
        overrides: As for `wordlab.train`. Small sizes and few steps keep the check quick.
        probe: For a task of your own, the comparisons that show independence of batching.
    """
    cls = lookup("model", name)
    with tempfile.TemporaryDirectory() as folder, _watching(cls) as seen:
        run = train([f"model={name}", "logger=none", *overrides, f"run_dir={quoted(str(Path(folder, 'run')))}"])
        moved = run.folder.rename(Path(folder, "moved"))
        config = yaml.safe_load((moved / "config.yaml").read_bytes())

        def task(model: Any) -> Any:
            return lookup("task", cls.task)(model, seen.data, config)

        model, probe = seen.model.cpu().eval(), probe or PROBES.get(cls.task, lambda model, data: iter(()))
        with torch.no_grad():
            outputs = list(probe(model, seen.data))
            faults = [
                *_learning(task(model), task(cls.build(model.parts, model.settings).eval())),
                *_gradients(seen),
                *(f"Its outputs depend on {varied}{gap}." for varied, *pair in outputs if (gap := _gap(*pair))),
                *_storage(task(model), moved, lambda loaded: probe(loaded, seen.data), outputs),
            ]
    if faults:
        raise AssertionError("\n- ".join([f"model={name} breaks the contract:", *dict.fromkeys(faults)]))


@dataclass
class _Seen:
    """What training did: the weights it began with, and for each that got gradients whether any was not 0."""

    model: Any = None
    data: Any = None
    first: dict[str, Tensor] = field(default_factory=dict)
    gradients: dict[str, Tensor] = field(default_factory=dict)

    def note(self, name: str, gradient: Tensor) -> None:
        # In place and never read here, so that a CUDA graph can capture it and replay it on the same memory.
        nonzero = gradient.to_dense().any()
        self.gradients.setdefault(name, nonzero).logical_or_(nonzero)


@contextmanager
def _watching(cls: Any) -> Iterator[_Seen]:
    seen, learn = _Seen(), cls.learn

    def watched(model: Any, data: Any, fit: Any) -> None:
        if seen.model is None:
            seen.model, seen.data = model, data
            for name, parameter in model.named_parameters():
                if parameter.requires_grad:
                    seen.first[name] = parameter.detach().clone()
                    parameter.register_hook(partial(seen.note, name))
        learn(model, data, fit)

    with patch.object(cls, "learn", watched):
        yield seen


def _scores(task: Any) -> dict[str, Any]:
    batches = task.batches("test")
    if not batches:
        raise WordlabError("The contract is checked on test data. Give data.test, or let some be held out.")
    return task.summarise([task.score_batch(batch) for batch in batches], "test")


def _learning(trained: Any, untrained: Any) -> Iterator[str]:
    scores = _scores(trained)
    named = trained.monitor or trained.headline
    key = (named or next(iter(scores))).removeprefix("valid/")
    after, before = scores[key], _scores(untrained)[key]
    if named and trained.mode == "min":
        learned = after < before - GAIN * abs(before) if math.isfinite(before) else after < before
    else:
        learned = after is not None and after - before > GAIN * max(after, 1)
    if not learned:
        yield f"It does not learn: test/{key} is {before} untrained, and {after} trained."


def _gradients(seen: _Seen) -> Iterator[str]:
    weights = dict(seen.model.named_parameters())
    for name, first in seen.first.items():
        # A fused kernel or a solver moves weights without autograd.
        if name in weights and not seen.gradients.get(name, not torch.equal(first, weights[name])):
            yield f"Its parameter {name} never gets a gradient. Use it, remove it, or set requires_grad=False."


def _storage(task: Any, run: Path, probe: Any, outputs: list[tuple[str, Tensor, Tensor]]) -> Iterator[str]:
    try:
        loaded = load_model(run)
    except WordlabError as error:
        yield f"It cannot be loaded after saving. {error}"
        return
    gaps = (_gap(before[1], after[1]) for before, after in zip(outputs, probe(loaded), strict=True))
    ours, theirs = (_scores(type(task)(model, task.data, task.config)) for model in (task.model, loaded))
    numbers = [key for key in ours if isinstance(ours[key], float)]
    changed = [key for key in numbers if not math.isclose(ours[key], theirs[key], rel_tol=1e-4)]
    if gap := next(filter(None, gaps), "") or "".join(f" (test/{key} changes)" for key in changed[:1]):
        yield f"It is not the same after saving and loading{gap}. Keep tensors in parameters or buffers."


def _gap(first: Tensor, second: Tensor) -> str:
    if first.shape != second.shape:
        return " (their shapes differ)"
    if torch.allclose(first, second, rtol=1e-4, atol=1e-4):
        return ""
    return f" (by up to {(first - second).abs().max():.2g})"


def _embedding(model: Any, data: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    yield "when they are asked for", model.matrix().clone(), model.matrix()


def _tagging(model: Any, data: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    def scores(sentences: list[list[str]]) -> Tensor:
        tokens, lengths = Sentences(sentences, model.embedding).batch(torch.arange(len(sentences)).numpy())
        return model(model.embedding(tokens), lengths)[0, : len(sentences[0])]

    first, *others = (tokens for tokens, _ in data.examples["test"][:EXAMPLES])
    yield "padding or the other sentences in a batch", scores([first]), scores([first, *others, first * 2])


def _classification(model: Any, data: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    def scores(texts: list[str]) -> Tensor:
        return model(model.features.encode(texts).batch(torch.arange(len(texts)).numpy()))[0]

    texts = [text for text, _ in data.examples["test"][:EXAMPLES]]
    yield "the other texts in a batch", scores(texts[:1]), scores([*texts, " ".join(texts)])


def _language_modeling(model: Any, data: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    text = model.symbols.convert(data.tokens("train")[:302]).view(2, -1)
    tokens, targets = text[:, :-1], text[:, 1:]
    whole, _ = model.score(tokens, targets, None)
    yield "the other rows of a batch", whole[:1], model.score(tokens[:1], targets[:1], None)[0]
    start, state = model.score(tokens[:, :5], targets[:, :5], None)
    yield "later tokens", whole[:, :5], start
    rest, _ = model.score(tokens[:, 5:], targets[:, 5:], state)
    yield "where a text is cut, so its state lacks something", whole[:, 5:], rest
    following, _ = model.next_log_probs(tokens[:, :5], None)
    yield "whether it scores or generates", start[:, -1].float(), following.gather(1, targets[:, 4:5])[:, 0].float()


def _translation(model: Any, data: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    source, target = data.ids("test")[0]
    previous = torch.tensor([[END, *target]])
    state = model.encode(*pad([source]))
    whole = model.decode(previous, state).features
    together = model.decode(previous.expand(2, -1), model.encode(*pad([source, [*source] * 3]))).features
    yield "padding or the other sentences in a batch", whole, together[:1]
    steps = []
    for column in previous.split(1, 1):
        features, state, _ = model.decode(column, state)
        steps.append(features)
    yield "whether it decodes a sentence at once or step by step", whole, torch.cat(steps, 1)


PROBES: dict[str, Probe] = {
    "embedding": _embedding,
    "tagging": _tagging,
    "classification": _classification,
    "language_modeling": _language_modeling,
    "translation": _translation,
}
