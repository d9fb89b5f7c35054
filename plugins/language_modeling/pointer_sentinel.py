"""The pointer sentinel mixture model."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from wordlab.nn.pointer import Past, Pointing, recall, similarities
from wordlab.registry import register
from wordlab.settings import PositiveInt
from wordlab.tasks.language_modeling.model import State
from wordlab.text.vocabulary import Vocabulary

from .rnn_lm import RecurrentLM


class SentinelPointer(nn.Module):
    """One softmax over the last `window` positions and a sentinel, whose share goes to the vocabulary."""

    def __init__(self, features: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.query = nn.Linear(features, features)
        self.sentinel = nn.Parameter(torch.empty(features, 1).uniform_(-0.1, 0.1))
        # The vocabulary starts with nine tenths. With one position's share it would hardly be trained.
        self.head_start = nn.Parameter(torch.tensor([math.log(9 * window)]))

    def forward(self, features: Tensor, tokens: Tensor, past: Past) -> tuple[Pointing, Past]:
        keys, words, past = recall(features, tokens, past, self.window)
        queries = torch.tanh(self.query(features))
        sentinel = queries @ self.sentinel + self.head_start
        scores = torch.cat([similarities(queries, keys, self.window), sentinel], -1)
        log_shares = scores.log_softmax(-1)
        return Pointing(log_shares[..., -1], log_shares[..., :-1].exp(), words), past


@register("pointer_sentinel")
class PointerSentinel(RecurrentLM):
    """A recurrent model that can also copy a word from the recent text (Merity et al., 2016).

    Args:
        window: How many of the latest words it can point at.
    """

    capturable = True

    def __init__(self, vocab: Vocabulary, *, window: PositiveInt = 100, **settings: Any) -> None:
        super().__init__(vocab, **settings)
        self.pointer = SentinelPointer(self.output.weight.shape[1], window)

    def pointers(self) -> Sequence[nn.Module]:
        return [self.pointer, *super().pointers()]

    def loss(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        state, past = state or (None, None)
        features, state = self(tokens, state)
        pointing, past = self.pointer(features, tokens, past)
        mixture = pointing.mix(-self.output.losses(features, targets), targets)
        # The pointer's own loss, -log(gate + mass on the target), is the mixture's with a perfect softmax.
        pointer = pointing.mix(torch.zeros_like(mixture), targets)
        return -(mixture + pointer).mean(), (state, past)
