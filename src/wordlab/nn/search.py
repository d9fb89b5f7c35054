"""Batched beam search over any model that can take one step. A beam of one is greedy search."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

State = tuple[Tensor, ...]
"""All that a model keeps between steps. Each tensor has a row for each sequence."""

Step = Callable[[Tensor, State], tuple[Tensor, State]]
"""(rows,) previous ids and the state -> (rows, vocabulary) log-probabilities and the next state."""

GROUPS = 64


class Hypothesis(NamedTuple):
    """Ids without the closing one, and their log-probability with it."""

    ids: list[int]
    log_prob: float


def normalised(log_prob: float, ids: int, length_penalty: float) -> float:
    """The score that ranks finished hypotheses. The closing id counts towards the length."""
    return log_prob / (ids + 1) ** length_penalty


def beam_search(
    step: Step, state: State, limits: Tensor, *, end: int, beam: int, length_penalty: float
) -> list[list[Hypothesis]]:
    """Up to `beam` hypotheses for each input, best first. None is empty.

    A hypothesis that ends keeps its place in the beam, which narrows until all have ended. Only those
    still growing have a row in the batch, so no work is spent on the others.

    Args:
        step: The model.
        state: Its state before the first step, a row for each input.
        limits: (inputs,) the most ids in a hypothesis, at least 1.
        end: The id that closes a hypothesis. It is also the first step's previous id.
        beam: How many hypotheses are kept for each input.
        length_penalty: Log-probabilities are ranked after division by the length to this power.
    """
    inputs, device = len(limits), limits.device
    finished: list[list[Hypothesis]] = [[] for _ in range(inputs)]
    places = torch.arange(beam, device=device)
    width = torch.full((inputs,), beam, device=device)
    # Row r is at place[r] in the beam of input owner[r].
    owner, place = torch.arange(inputs, device=device), torch.zeros_like(width)
    history, totals = torch.full((inputs, 1), end, device=device), torch.zeros(inputs, device=device)
    while len(owner):
        log_probs, state = step(history[:, -1], state)
        length = history.shape[1] - 1
        if length == 0:
            log_probs[:, end] = -torch.inf
        if len(full := (limits[owner] == length).nonzero()[:, 0]):
            log_probs[full, :end] = log_probs[full, end + 1 :] = -torch.inf

        best, parent, word = _best_extensions(log_probs, totals, owner, place, inputs, beam)
        owner, place = ((places < width[:, None]) & best.isfinite()).nonzero(as_tuple=True)
        totals, parent, word = best[owner, place], parent[owner, place], word[owner, place]

        if (ended := word == end).any():
            rows = owner[ended].tolist(), history[parent[ended], 1:].tolist(), totals[ended].tolist()
            for index, ids, total in zip(*rows, strict=True):
                finished[index].append(Hypothesis(ids, total))
            width -= owner[ended].bincount(minlength=inputs)
            owner, place, totals, parent, word = (x[~ended] for x in (owner, place, totals, parent, word))
        history = torch.cat([history[parent], word[:, None]], 1)
        state = tuple(part.index_select(0, parent) for part in state)
    for hypotheses in finished:
        hypotheses.sort(key=lambda found: -normalised(found.log_prob, len(found.ids), length_penalty))
    return finished


def _best_extensions(
    log_probs: Tensor, totals: Tensor, owner: Tensor, place: Tensor, inputs: int, beam: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The totals, rows and next ids of each input's likeliest extensions, all (inputs, beam), best first.

    `topk` over the whole vocabulary would cost more than the model. Instead the ids are dealt into groups:
    the best extensions lie in the groups with the largest maxima, and a maximum is vectorised.
    """
    rows, words = log_probs.shape
    groups = min(GROUPS, words)  # id i is in group i % groups
    dealt = words - words % groups
    maxima = log_probs[:, :dealt].view(rows, -1, groups).amax(1)
    maxima[:, : words - dealt].clamp_(min=log_probs[:, dealt:])

    grid, row_at = totals.new_full((inputs, beam, groups), -torch.inf), owner.new_zeros(inputs, beam)
    grid[owner, place], row_at[owner, place] = maxima + totals[:, None], torch.arange(rows, device=owner.device)
    peaks, chosen = grid.flatten(1).topk(beam)

    parents = row_at.gather(1, chosen // groups)[..., None]
    members = (chosen % groups)[..., None] + torch.arange(0, words, groups, device=owner.device)
    scores = totals[parents] + log_probs.take(parents * words + members.clamp(max=words - 1))
    scores.masked_fill_((members >= words) | ~peaks.isfinite()[..., None], -torch.inf)
    best, at = scores.flatten(1).topk(beam)
    return best, parents[..., 0].gather(1, at // members.shape[-1]), members.flatten(1).gather(1, at)
