"""Drawing text from a language model."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from wordlab.tasks.language_modeling.streams import SCORED_CHUNK

if TYPE_CHECKING:
    from wordlab.tasks.language_modeling.model import LanguageModel


@torch.no_grad()
def sample(
    model: "LanguageModel",
    prompts: Tensor,
    length: int,
    generator: torch.Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> Tensor:
    """(batch, time) prompts -> (batch, length) tokens to follow them. The unknown word is never drawn."""
    *earlier, tokens = prompts.split(SCORED_CHUNK, 1)
    state, drawn = None, []
    for chunk in earlier:
        _, state = model.next_log_probs(chunk, state)
    chances = 1 - torch.rand(length, len(tokens), 1, generator=generator)  # Above 0, so weight 0 is never drawn.
    for chance in chances.to(tokens.device):
        log_probs, state = model.next_log_probs(tokens, state)
        log_probs = log_probs.clamp(min=-1e4)  # Leaves a choice to a model that allows only the unknown word.
        log_probs[:, model.symbols.unknown].fill_(-math.inf)
        cumulative = shape_distribution(log_probs, temperature, top_k, top_p).cumsum(-1)
        tokens = torch.searchsorted(cumulative, chance * cumulative[:, -1:])
        drawn.append(tokens)
    return torch.cat(drawn, 1)


def shape_distribution(log_probs: Tensor, temperature: float, top_k: int | None, top_p: float) -> Tensor:
    """(batch, words) log-probabilities -> weights in proportion to which a word is drawn."""
    if temperature == 0:
        temperature, top_k = 1.0, 1
    weights = ((log_probs - log_probs.amax(-1, keepdim=True)).double() / temperature).exp()
    if top_k is None and top_p == 1:
        return weights
    best, words = weights.topk(min(top_k or weights.shape[1], weights.shape[1]))
    needed = best.cumsum(-1) - best < top_p * best.sum(-1, keepdim=True)
    return torch.zeros_like(weights).scatter_(1, words, best * needed)
