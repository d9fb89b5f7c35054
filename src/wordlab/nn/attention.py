"""Attention of decoder states over encoder states, for every target position at once."""

import torch
from torch import Tensor, nn

from wordlab.nn.linear import Linear, linear


class Attention(nn.Module):
    """A weighted mean of the encoder's states. A subclass says how a query scores each of them."""

    def keys(self, states: Tensor) -> Tensor:
        """(batch, source, dim) encoder states -> the part of `scores` that is the same for every query."""
        raise NotImplementedError

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """(batch, target, dim) queries -> (batch, target, source) scores."""
        raise NotImplementedError

    def forward(
        self, queries: Tensor, states: Tensor, keys: Tensor, padding: Tensor, *beams: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The (batch, target, dim) contexts and their weights.

        Args:
            padding: (batch, source).
            beams: In a search, the row in each slot and the slot of each row. The (rows, 1, dim) queries of one
                beam then read their sentence's states together, as the positions of a target do.
        """
        if beams:
            row_at, slots = beams
            grid = queries.index_select(0, row_at.flatten()).view(*row_at.shape, -1)
            contexts, weights = (x.flatten(0, 1).index_select(0, slots) for x in self(grid, states, keys, padding))
            return contexts[:, None], weights[:, None]
        weights = self.scores(queries, keys).masked_fill(padding[:, None], -torch.inf).softmax(-1)
        return weights @ states, weights


class DotAttention(Attention):
    """score = (W q) . m / sqrt(dim) (Luong et al., 2015, scaled)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = Linear(dim, dim, bias=False)

    def keys(self, states: Tensor) -> Tensor:
        return linear(states, self.query.weight.T * states.shape[-1] ** -0.5)

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.mT


class AdditiveAttention(Attention):
    """score = v . tanh(W q + U m + b) (Bahdanau et al., 2015)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = Linear(dim, dim, bias=False)
        self.key = Linear(dim, dim)
        self.energy = Linear(dim, 1, bias=False)

    def keys(self, states: Tensor) -> Tensor:
        return self.key(states)

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return self.energy((self.query(queries)[:, :, None] + keys[:, None]).tanh_())[..., 0]
