"""Predicting a word by pointing at where it stood in the recent text."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wordlab.nn.precision import full_precision

Past = tuple[Tensor, Tensor] | None
"""The last few positions: (batch, positions, features) and their (batch, positions) tokens."""


class Pointing(NamedTuple):
    """How each prediction divides its probability between a softmax over words and earlier positions."""

    log_gate: Tensor  # (batch, time): the softmax's share
    weights: Tensor  # (batch, time, positions): each position's share; with the gate they sum to 1
    words: Tensor  # (batch, positions): the word that each position votes for

    def mix(self, log_probs: Tensor, targets: Tensor) -> Tensor:
        """The mixture's (batch, time) log-probabilities of the targets, given the softmax's."""
        mass = (self.weights * (self.words[:, None] == targets[..., None])).sum(-1)
        return _log_sum(self.log_gate + log_probs, mass)

    def mix_last(self, log_probs: Tensor) -> Tensor:
        """The mixture's (batch, words) log-probabilities at the last time step, given the softmax's."""
        mass = torch.zeros_like(log_probs).scatter_add_(1, self.words, self.weights[:, -1])
        return _log_sum(self.log_gate[:, -1:] + log_probs, mass)


class NeuralCache(nn.Module):
    """Votes for the words that followed features like the present ones (Grave et al., 2016)."""

    def __init__(self, window: int, weight: float, sharpness: float) -> None:
        super().__init__()
        self.window, self.weight, self.sharpness = window, weight, sharpness

    def forward(self, features: Tensor, tokens: Tensor, past: Past) -> tuple[Pointing, Past]:
        keys, words, past = recall(features, tokens, past, self.window)
        scores = similarities(self.sharpness * features, keys[:, :-1], self.window)
        # The first token of a text has nothing before it, and leaves all probability with the softmax.
        has_past = torch.arange(keys.shape[1], device=keys.device)[-tokens.shape[1] :] > 0
        weights = scores.softmax(-1).masked_fill_(~has_past[:, None], 0).mul_(self.weight)
        log_gate = has_past.to(features.dtype).expand_as(tokens) * math.log(1 - self.weight)
        return Pointing(log_gate, weights, words[:, 1:]), past


def recall(features: Tensor, tokens: Tensor, past: Past, window: int) -> tuple[Tensor, Tensor, Past]:
    """The features and tokens with the past put before them, and their last `window` as the next past."""
    if past is not None:
        features, tokens = torch.cat([past[0], features], 1), torch.cat([past[1], tokens], 1)
    return features, tokens, (features[:, -window:], tokens[:, -window:])


def similarities(queries: Tensor, keys: Tensor, window: int) -> Tensor:
    """(batch, time, positions) dot products, or -inf outside each query's window.

    The last query sees the last `window` keys, and each query before it one position earlier.
    """
    time, positions = queries.shape[1], keys.shape[1]
    seen = torch.ones(time, positions, dtype=torch.bool, device=keys.device)
    seen = seen.tril_(positions - time).triu_(positions - time - window + 1)
    dtype = torch.promote_types(keys.dtype, torch.float32)
    with full_precision(keys.device):
        return (queries.to(dtype) @ keys.to(dtype).mT).masked_fill_(~seen, -math.inf)


def _log_sum(log_term: Tensor, term: Tensor) -> Tensor:
    """log(exp(log_term) + term), with a finite gradient where term is 0."""
    return torch.logaddexp(log_term, term.clamp(min=torch.finfo(term.dtype).tiny).log())
