"""Attention of decoder states over encoder states, for every target position at once."""

import torch
from torch import Tensor, nn

from wordlab.nn.linear import Linear


class Attention(nn.Module):
    """A weighted mean of the encoder's states. A subclass says how a query scores each of them."""

    def remember(self, states: Tensor) -> Tensor:
        """(batch, source, dim) encoder states -> the memory: the states, then whatever `scores` can reuse."""
        return states

    def scores(self, queries: Tensor, memory: Tensor) -> Tensor:
        """(batch, target, dim) queries -> (batch, target, source) scores."""
        raise NotImplementedError

    def forward(self, queries: Tensor, memory: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """The (batch, target, dim) contexts and their weights. `padding` is (batch, source)."""
        weights = self.scores(queries, memory).masked_fill(padding[:, None], -torch.inf).softmax(-1)
        return weights @ memory[..., : queries.shape[-1]], weights


class DotAttention(Attention):
    """score = (W q) . m / sqrt(dim) (Luong et al., 2015, scaled)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = Linear(dim, dim, bias=False)

    def scores(self, queries: Tensor, memory: Tensor) -> Tensor:
        # With one query, as in search, this order of the factors is three times as fast on a CPU.
        return (memory @ self.query(queries).mT).mT * memory.shape[-1] ** -0.5


class AdditiveAttention(Attention):
    """score = v . tanh(W q + U m + b) (Bahdanau et al., 2015)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = Linear(dim, dim, bias=False)
        self.key = Linear(dim, dim)
        self.energy = Linear(dim, 1, bias=False)

    def remember(self, states: Tensor) -> Tensor:
        return torch.cat([states, self.key(states)], -1)

    def scores(self, queries: Tensor, memory: Tensor) -> Tensor:
        keys = memory[..., queries.shape[-1] :]
        return self.energy((self.query(queries)[:, :, None] + keys[:, None]).tanh_())[..., 0]
