"""Batched beam search over any model that can take one step. A beam of one is greedy search."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

State = tuple[Tensor, ...]
"""All that a model keeps between steps. Each tensor has a row for each sequence."""

Step = Callable[[Tensor, State], tuple[Tensor, State]]
"""(rows,) previous ids and the state -> (rows, vocabulary) log-probabilities and the next state."""

BLOCK = 32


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

        gains, words = largest(log_probs, min(beam, log_probs.shape[1]))
        candidates = totals.new_full((inputs, beam, words.shape[1]), -torch.inf)
        candidates[owner, place] = totals[:, None] + gains
        row_at = owner.new_zeros(inputs, beam)
        row_at[owner, place] = torch.arange(len(owner), device=device)

        best, chosen = candidates.flatten(1).topk(beam)
        owner, place = ((places < width[:, None]) & best.isfinite()).nonzero(as_tuple=True)
        totals, chosen = best[owner, place], chosen[owner, place]
        parent = row_at[owner, chosen // words.shape[1]]
        word = words[parent, chosen % words.shape[1]]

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


def largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`values.topk(count)` for a wide matrix, several times faster on a CPU.

    The largest values lie in the blocks of columns with the largest maxima, and a maximum is vectorised.
    """
    rows, columns = values.shape
    blocks = columns // BLOCK
    if values.device.type != "cpu" or blocks < 4 * count:
        return values.topk(count)
    # Block b holds the columns b, b + blocks, b + 2 blocks...; the few left over always take part.
    whole = blocks * BLOCK
    best_blocks = values[:, :whole].view(rows, BLOCK, blocks).amax(1).topk(count).indices
    members = (best_blocks[..., None] + torch.arange(0, whole, blocks)).flatten(1)
    members = torch.cat([members, torch.arange(whole, columns).expand(rows, -1)], 1)
    best, at = values.gather(1, members).topk(count)
    return best, members.gather(1, at)
