"""Raw text in, raw text out: what `wordlab.load` returns for a translator."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple, overload

import numpy as np
import torch
from torch import Tensor

from wordlab.data.lengths import batches_by_length
from wordlab.data.padding import pad
from wordlab.errors import WordlabError
from wordlab.nn.precision import full_precision
from wordlab.nn.search import Hypothesis, State, beam_search, normalised
from wordlab.tasks.translation.model import MAX_BEAM, MAX_PENALTY, TranslationModel
from wordlab.text.batching import answer_each
from wordlab.text.lexicon import END, UNKNOWN, Lexicon, tidy

# A search ends in many steps with few rows, so large ones pay. These bound its memory. A row is one hypothesis.
SEARCH_ROWS, SEARCH_TOKENS, SEARCH_LOGITS = 4096, 64_000, 16_000_000
BLOCK_ROWS = 256
"""Rows whose logits are computed at a time on a CPU."""


class Translation(NamedTuple):
    """A text, the length-normalised score that ranked it, and its log-probability in nats."""

    text: str
    score: float
    log_prob: float


class Alignment(NamedTuple):
    """The pieces of a sentence and its translation, and the (target, source) attention between them."""

    source: list[str]
    target: list[str]
    weights: np.ndarray


class Translator:
    """Translates texts of any length. `beam` and `length_penalty` default to the model's settings."""

    def __init__(self, model: TranslationModel) -> None:
        self.model = model

    @overload
    def translate(self, texts: str, beam: int | None = ..., length_penalty: float | None = ...) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(  # type: ignore[overload-overlap]
        self, texts: Iterator[str], beam: int | None = ..., length_penalty: float | None = ...
    ) -> Iterator[str]: ...
    @overload
    def translate(
        self, texts: Iterable[str], beam: int | None = ..., length_penalty: float | None = ...
    ) -> list[str]: ...
    def translate(
        self, texts: str | Iterable[str], beam: int | None = None, length_penalty: float | None = None
    ) -> Any:
        """The best translation of one text, or of each of many. An iterator is answered lazily."""
        settings = self._settings(1, beam, length_penalty)
        return answer_each(texts, lambda batch: [found[0].text for found in self._n_best(batch, 1, *settings)])

    def n_best(
        self, texts: str | Iterable[str], n: int, beam: int | None = None, length_penalty: float | None = None
    ) -> Any:
        """Like `translate`, with a list of up to `n` different translations, best first. The beam is at least `n`."""
        settings = self._settings(n, beam, length_penalty)
        return answer_each(texts, lambda batch: self._n_best(batch, n, *settings))

    def _settings(self, n: int, beam: int | None, penalty: float | None) -> tuple[int, float]:
        beam = self.model.beam if beam is None else beam
        penalty = self.model.length_penalty if penalty is None else penalty
        if not (1 <= n <= MAX_BEAM and 1 <= beam <= MAX_BEAM):
            raise WordlabError(f"The beam and the number of translations must be from 1 to {MAX_BEAM}.")
        if not 0 <= penalty <= MAX_PENALTY:
            raise WordlabError(f"The length penalty must be from 0 to {MAX_PENALTY}.")
        return max(beam, n), penalty

    def _n_best(self, texts: list[str], n: int, beam: int, penalty: float) -> list[list[Translation]]:
        lines = [self._segments(text) for text in texts]
        found = iter(self._search([segment for line in lines for segment in line], beam, penalty, n == 1))
        return [
            self._join(list(islice(found, len(line))), n, penalty) if line else [Translation(tidy(text), 0.0, 0.0)]
            for text, line in zip(texts, lines, strict=True)
        ]

    def _segments(self, text: str) -> list[list[int]]:
        """No segments for a line with no word that the model knows, such as 1984. It is copied, not invented."""
        source, segments = self.model.source, self.model.source.segments(text)
        known = "".join([source.pieces[index] for ids in segments for index in ids if index != UNKNOWN]).strip()
        return segments if known and (source.wordless or any(map(str.isalpha, known))) else []

    @torch.no_grad()
    def align(self, text: str) -> Alignment | None:
        """Where the model looks while it translates a sentence. None if it has no attention."""
        model = self.model
        source = model.source.encode([text])[0][: model.source.longest]
        target = self._search([source], model.beam, model.length_penalty, best_only=True)[0][0].ids
        with full_precision(self.model.device):
            state = model.encode(*pad([source], self.model.device))
            weights = model.decode(torch.tensor([[END, *target]], device=self.model.device), state).attention
        if weights is None:
            return None
        return Alignment(
            _labels(model.source, source),
            _labels(model.target, target),
            weights[0].cpu().numpy(),
        )

    @torch.inference_mode()
    def _search(self, sources: list[list[int]], beam: int, penalty: float, best_only: bool) -> list[list[Hypothesis]]:
        model, sizes = self.model, np.array([len(ids) + 1 for ids in sources])
        most_sources = max(1, min(SEARCH_ROWS, SEARCH_LOGITS // len(model.target)) // beam)
        room = model.output.weight.new_empty(min(most_sources, len(sources)) * beam, len(model.target))
        step = partial(self._step, room)
        search = partial(beam_search, step, end=END, beam=beam, length_penalty=penalty, best_only=best_only)
        found: dict[int, list[Hypothesis]] = {}
        for numbers in batches_by_length(sizes, SEARCH_TOKENS // beam, most=most_sources):
            source, lengths = pad([sources[number] for number in numbers], model.device)
            # In 16 bits, rounding would make a translation depend on the other sentences in its batch.
            with full_precision(model.device):
                best = search(model.encode(source, lengths), lengths + model.target.longest, shared=model.shared_state)
            found.update(zip(numbers.tolist(), best, strict=True))
        if not all(found.values()):
            raise WordlabError("The model's probabilities are not finite. Train with a lower optimizer.lr.")
        return [found[number] for number in range(len(sources))]

    def _step(self, room: Tensor, previous: Tensor, state: State) -> tuple[Tensor, State]:
        """A `search.Step`. `room` is (rows or more, vocabulary), and serves every step for its log-probabilities."""
        features, state, _ = self.model.decode(previous[:, None], state)
        if len(features) <= BLOCK_ROWS or not features.is_cpu:
            return self.model.output.log_probs(features[:, 0]), state
        # A block's logits stay in the processor's cache, and large ones made anew at each step would fragment the heap.
        log_probs = room[: len(features)]
        for block, place in zip(features[:, 0].split(BLOCK_ROWS), log_probs.split(BLOCK_ROWS), strict=True):
            place.copy_(self.model.output.log_probs(block))
        return log_probs, state

    def _join(self, segments: list[list[Hypothesis]], n: int, penalty: float) -> list[Translation]:
        """A line's `n` best translations from those of its segments, whose scores add up."""
        line = [Translation("", 0.0, 0.0)]
        for hypotheses in segments:
            choices: dict[str, Translation] = {}  # different pieces may spell the same text
            for ids, log_prob in hypotheses:
                text = self.model.target.decode(ids)
                choices.setdefault(text, Translation(text, normalised(log_prob, len(ids), penalty), log_prob))
                if len(choices) == n:
                    break
            pairs = sorted(product(line, choices.values()), key=lambda pair: -pair[0].score - pair[1].score)
            line = [
                Translation(f"{a.text} {b.text}".strip(), a.score + b.score, a.log_prob + b.log_prob)
                for a, b in pairs[:n]
            ]
        return line


def _labels(lexicon: Lexicon, ids: list[int]) -> list[str]:
    return [*(lexicon.pieces[index].strip() or "·" for index in ids), "¶"]
