"""Batched beam search over any model that can take one step. A beam of one is greedy search."""

from collections.abc import Callable
from itertools import count
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

State = tuple[Tensor, ...]
"""All that a model keeps between steps. Each tensor has a row for each sequence."""

Step = Callable[[Tensor, State], tuple[Tensor, State]]
"""(rows,) previous ids and the state -> (rows, vocabulary) log-probabilities and the next state."""

GROUPS = 64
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
    state, constants = state[: len(state) - shared], state[len(state) - shared :]
    inputs, rows, shortest_limit = torch.arange(len(limits), device=limits.device), len(limits), int(limits.min())
    places, trail = torch.arange(beam, device=limits.device), _Trail(len(limits))
    # For each slot: its log-probability or -inf, its last id, the row that it grew from, and its node in the trail.
    totals = torch.where(places == 0, 0.0, -inf).repeat(rows, 1)
    words, parents = torch.full_like(totals, end, dtype=torch.int64), inputs[:, None].repeat(1, beam)
    nodes, width, record = parents, torch.full_like(limits, beam), torch.full_like(totals[:, 0], -inf)
    for length in count():
        slots = totals.isneginf().flatten().argsort(stable=True)[:rows]
        row_at = torch.zeros_like(words)
        row_at.view(-1).index_copy_(0, slots, torch.arange(len(slots), device=slots.device))
        origins = parents.take(slots)
        own = tuple(part.index_select(0, origins) for part in state)
        log_probs, state = step(words.take(slots), (*own, *constants, row_at, slots) if shared else own)
        state = state[: len(own)]
        if length == 0:
            log_probs[:, end].fill_(-inf)

        best, place, words = _best_extensions(log_probs, totals, row_at)
        best.masked_fill_(places >= width[:, None], -inf)
        if length >= shortest_limit:
            full = (limits == length)[:, None]
            best = torch.where(full, totals + log_probs[:, end].take(row_at), best)
            place, words = torch.where(full, places, place), words.masked_fill(full, end)
        best.nan_to_num_(-inf, -inf, -inf)
        endings, totals = best.masked_fill(words != end, -inf), best.masked_fill(words == end, -inf)
        parents, nodes = row_at.gather(1, place), trail.add(nodes.gather(1, place), words, endings)
        width = width - (endings > -inf).sum(1)
        if best_only:
            # A log-probability only falls, so a hypothesis can at most spread the one it has over the longest length.
            record = record.maximum(endings.amax(1) / (length + 1) ** length_penalty)
            totals.masked_fill_((totals.amax(1) / (limits + 1) ** length_penalty < record)[:, None], -inf)

        if limits.is_cpu or length % STEPS_BETWEEN_WAITS == 0:
            going = totals.amax(1) > -inf
            left, rows = torch.stack([going, going * width]).sum(1).tolist()
            if not left:
                break
            rows = _rounded_up(rows)
            if left <= 0.75 * len(going):
                kept = going.argsort(stable=True)[-left:]
                by_input = limits, totals, words, parents, nodes, width, record, *constants
                limits, totals, words, parents, nodes, width, record, *rest = (x[kept] for x in by_input)
                constants = tuple(rest)
    return trail.hypotheses(length_penalty, 1 if best_only else beam)


def _rounded_up(rows: int) -> int:
    """oneDNN compiles a product for each new number of rows, and keeps it. That costs more than a few spare rows."""
    return rows + -rows % max(16, 1 << rows.bit_length() >> 4)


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
        parents, words, endings = (torch.cat(column).cpu().numpy() for column in zip(*self.steps, strict=True))
        parents, words = np.append(np.arange(self.inputs), parents), np.append(np.full(self.inputs, -1), words)
        ended = np.flatnonzero(endings > -inf)
        nodes, backwards = ended + self.inputs, []
        for _ in self.steps:
            nodes = parents[nodes]
            backwards.append(words[nodes])
        paths = np.stack(backwards[::-1], 1)
        lengths = (paths >= 0).sum(1)
        scores = normalised(endings[ended].astype(float), lengths, length_penalty)
        found: list[list[Hypothesis]] = [[] for _ in range(self.inputs)]
        for at in np.argsort(-scores, kind="stable").tolist():
            if len(own := found[nodes[at]]) < most:
                own.append(Hypothesis(paths[at, -lengths[at] :].tolist(), float(endings[ended[at]])))
        return found


def _best_extensions(log_probs: Tensor, totals: Tensor, row_at: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each input's likeliest extensions, best first: their totals, the places that they extend, and their next ids.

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

    places = chosen // groups
    members = (chosen % groups)[..., None] + torch.arange(0, words, groups, device=chosen.device)
    scores = log_probs.take((row_at.gather(1, places) * words)[..., None] + members.clamp(max=words - 1))
    scores.add_(totals.gather(1, places)[..., None]).masked_fill_(members >= words, -inf)
    best, at = scores.flatten(1).topk(beam)
    return best, places.gather(1, at // members.shape[-1]), members.flatten(1).gather(1, at).clamp_(max=words - 1)
