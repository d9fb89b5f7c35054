"""Batched beam search over any model that can take one step. A beam of one is greedy search."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from math import ceil, inf
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

State = tuple[Tensor, ...]
"""All that a model keeps between steps. Each tensor has a row for each sequence."""

Step = Callable[[Tensor, State], tuple[Tensor, State]]
"""(rows,) previous ids and the state -> (rows, vocabulary) log-probabilities and the next state."""

GROUPS = 64
"""Into how many groups `_best_extensions` deals the vocabulary."""
STEPS_BETWEEN_WAITS = 4
"""How often the host waits for a GPU, to learn how many hypotheses are left."""


class Hypothesis(NamedTuple):
    """Ids without the closing one, and their log-probability with it."""

    ids: list[int]
    log_prob: float


def normalised(log_prob: Any, ids: Any, length_penalty: float) -> Any:
    """The score that ranks finished hypotheses. The closing id counts towards the length."""
    return log_prob / (ids + 1) ** length_penalty


def beam_search(
    step: Step,
    state: State,
    limits: Tensor,
    *,
    end: int,
    beam: int,
    length_penalty: float,
    shared: int = 0,
    best_only: bool = False,
) -> list[list[Hypothesis]]:
    """Up to `beam` hypotheses for each input, best first. None is empty.

    Hypotheses lie in a grid of (inputs, beam) slots. One that ends narrows its beam, until all have ended.
    Only those still growing are given to the model, each as a row.

    Args:
        step: The model.
        state: Its state before the first step, a row for each input.
        limits: (inputs,) the most ids in a hypothesis, at least 1.
        end: The id that closes a hypothesis. It is also the first step's previous id.
        beam: How many hypotheses are kept for each input.
        length_penalty: Log-probabilities are ranked after division by the length to this power.
        shared: So many tensors at the end of the state never change, and are not copied for each hypothesis. `step`
            gets them with a row for each input, followed by each slot's row and by each row's slot.
        best_only: Gives an input up once nothing can beat its best hypothesis, which is all that it then gets.
    """
    changing = len(state) - shared
    state, constants = state[:changing], state[changing:]
    beams, trail = _Beams.start(limits, beam, end), _Trail(len(limits))
    rows, shortest_limit = len(limits), int(limits.min())
    for length in count():
        row_at, slots = beams.assign_rows(rows)
        parents = beams.parents.take(slots)
        state = tuple(part.index_select(0, parents) for part in state)
        log_probs, state = step(beams.words.take(slots), (*state, *constants, row_at, slots) if shared else state)
        state = state[:changing]
        if length == 0:
            log_probs[:, end].fill_(-inf)

        chosen = beams.choose(log_probs, row_at)
        if length >= shortest_limit:
            chosen = beams.close_at_limit(chosen, length, log_probs[:, end].take(row_at), end)
        endings = beams.extend(chosen, row_at, end, trail)
        if best_only:
            beams.give_up_the_beaten(normalised(endings.amax(1), length, length_penalty), length_penalty)

        if limits.is_cpu or length % STEPS_BETWEEN_WAITS == 0:
            going = beams.totals.amax(1) > -inf
            left, rows = torch.stack([going, going * beams.widths]).sum(1).tolist()
            if not left:
                break
            rows = _rounded_up(rows)
            if left <= 0.75 * len(going):  # Dropping inputs copies the constants, so it waits until that pays.
                kept = going.argsort(stable=True)[-left:]
                beams, constants = beams.only(kept), tuple(part[kept] for part in constants)
    return trail.hypotheses(length_penalty, 1 if best_only else beam)


class _Extensions(NamedTuple):
    """(inputs, beam) hypotheses that are one id longer."""

    totals: Tensor  # the log-probability of each
    places: Tensor  # where in the beam the hypothesis that it extends is
    words: Tensor  # the id that it adds


@dataclass
class _Beams:
    """The inputs that are still being searched. No method makes the host wait for a GPU."""

    # (inputs,)
    limits: Tensor
    widths: Tensor  # how many hypotheses have yet to end
    records: Tensor  # the best score of one that has
    # (inputs, beam), for the hypothesis in each slot
    totals: Tensor  # its log-probability, or -inf if the slot is empty
    words: Tensor  # its last id
    parents: Tensor  # the row of the model's state that it grew from
    nodes: Tensor  # its node in the trail

    @classmethod
    def start(cls, limits: Tensor, beam: int, end: int) -> Self:
        """Each beam holds one hypothesis, with no ids."""
        totals = torch.full((len(limits), beam), -inf, device=limits.device)
        totals[:, 0].fill_(0)
        inputs = torch.arange(len(limits), device=limits.device)[:, None].repeat(1, beam)
        widths, records = torch.full_like(limits, beam), torch.full_like(totals[:, 0], -inf)
        return cls(limits, widths, records, totals, torch.full_like(inputs, end), parents=inputs, nodes=inputs)

    def only(self, inputs: Tensor) -> Self:
        return type(self)(**{name: values[inputs] for name, values in vars(self).items()})

    def _places(self) -> Tensor:
        return torch.arange(self.totals.shape[1], device=self.totals.device)

    def assign_rows(self, rows: int) -> tuple[Tensor, Tensor]:
        """The (inputs, beam) row in each slot, and the (rows,) slot of each row. Spare rows go to empty slots."""
        slots = self.totals.isneginf().flatten().argsort(stable=True)[:rows]
        row_at = torch.zeros_like(self.words)
        row_at.view(-1).index_copy_(0, slots, torch.arange(len(slots), device=slots.device))
        return row_at, slots

    def choose(self, log_probs: Tensor, row_at: Tensor) -> _Extensions:
        """As many of each input's likeliest extensions as its beam is still wide."""
        chosen = _best_extensions(log_probs, self.totals, row_at)
        chosen.totals.masked_fill_(self._places() >= self.widths[:, None], -inf)
        return chosen

    def close_at_limit(self, chosen: _Extensions, length: int, end_log_probs: Tensor, end: int) -> _Extensions:
        """An input that has reached its limit has no choice: each of its hypotheses takes the closing id."""
        full = (self.limits == length)[:, None]
        return _Extensions(
            torch.where(full, self.totals + end_log_probs, chosen.totals),
            torch.where(full, self._places(), chosen.places),
            chosen.words.masked_fill(full, end),
        )

    def extend(self, chosen: _Extensions, row_at: Tensor, end: int, trail: "_Trail") -> Tensor:
        """Puts the chosen in the slots. Returns the log-probability of those that end instead, and -inf elsewhere."""
        totals = chosen.totals.nan_to_num(-inf, -inf, -inf)
        endings = totals.masked_fill(chosen.words != end, -inf)
        self.totals, self.words = totals.masked_fill(chosen.words == end, -inf), chosen.words
        self.parents = row_at.gather(1, chosen.places)
        self.nodes = trail.add(self.nodes.gather(1, chosen.places), chosen.words, endings)
        self.widths = self.widths - (endings > -inf).sum(1)
        return endings

    def give_up_the_beaten(self, new_scores: Tensor, length_penalty: float) -> None:
        """A log-probability only falls, so a hypothesis can at most spread the one it has over the longest length."""
        self.records = self.records.maximum(new_scores)
        hopes = normalised(self.totals.amax(1), self.limits, length_penalty)
        self.totals.masked_fill_((hopes < self.records)[:, None], -inf)


def _rounded_up(rows: int) -> int:
    """To one of eight sizes in each doubling: oneDNN compiles each new size, which costs more than spare rows do."""
    unit = max(16, 2 ** rows.bit_length() // 16)
    return ceil(rows / unit) * unit


class _Trail:
    """Every choice of a search, as a tree whose roots are the inputs. It is read only once the search is over."""

    def __init__(self, inputs: int) -> None:
        self.inputs = self.size = inputs
        self.steps: list[tuple[Tensor, ...]] = []

    def add(self, parents: Tensor, words: Tensor, endings: Tensor) -> Tensor:
        """Returns the new nodes. `endings` is the log-probability of those that close a hypothesis, else -inf."""
        self.steps.append((parents.flatten(), words.flatten(), endings.flatten()))
        self.size += words.numel()
        return torch.arange(self.size - words.numel(), self.size, device=words.device).view(words.shape)

    def hypotheses(self, length_penalty: float, most: int) -> list[list[Hypothesis]]:
        """The `most` best of each input's hypotheses, best first."""
        parents, words, endings = (torch.cat(column).cpu().numpy() for column in zip(*self.steps, strict=True))
        # A root is its own parent, and has the id -1.
        parents, words = np.append(np.arange(self.inputs), parents), np.append(np.full(self.inputs, -1), words)
        ended = np.flatnonzero(endings > -inf)
        log_probs = endings[ended].astype(float)
        nodes, backwards = ended + self.inputs, []
        for _ in self.steps:  # All walk back at once, and those that reach their input wait there.
            nodes = parents[nodes]
            backwards.append(words[nodes])
        paths = np.stack(backwards[::-1], 1)
        lengths = (paths >= 0).sum(1)
        scores = normalised(log_probs, lengths, length_penalty)
        found: list[list[Hypothesis]] = [[] for _ in range(self.inputs)]
        for at in np.argsort(-scores, kind="stable").tolist():
            if len(own := found[nodes[at]]) < most:
                own.append(Hypothesis(paths[at, -lengths[at] :].tolist(), float(log_probs[at])))
        return found


def _best_extensions(log_probs: Tensor, totals: Tensor, row_at: Tensor) -> _Extensions:
    """Each input's likeliest extensions, best first.

    `topk` over the whole vocabulary would cost more than the model. Instead the ids are dealt into groups:
    the best extensions lie in the groups with the largest maxima, and a maximum is vectorised.
    """
    (rows, words), (inputs, beam) = log_probs.shape, totals.shape
    groups = min(GROUPS, words)  # id i is in group i % groups
    dealt = words - words % groups
    maxima = log_probs[:, :dealt].view(rows, -1, groups).amax(1)
    maxima[:, : words - dealt].clamp_(min=log_probs[:, dealt:])
    grid = maxima.index_select(0, row_at.flatten()).add_(totals.view(-1, 1))
    chosen = grid.view(inputs, -1).topk(beam, sorted=False).indices

    # Only the members of the chosen groups are ranked. The later groups lack their last one.
    places = chosen // groups
    members = (chosen % groups)[..., None] + torch.arange(0, words, groups, device=chosen.device)
    scores = log_probs.take((row_at.gather(1, places) * words)[..., None] + members.clamp(max=words - 1))
    scores.add_(totals.gather(1, places)[..., None]).masked_fill_(members >= words, -inf)
    best, at = scores.flatten(1).topk(beam)
    ids = members.flatten(1).gather(1, at).clamp_(max=words - 1)
    return _Extensions(best, places.gather(1, at // members.shape[-1]), ids)
