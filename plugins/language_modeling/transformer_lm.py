"""A Transformer language model."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from wordlab.errors import WordlabError
from wordlab.nn.dropout import dropout
from wordlab.registry import register
from wordlab.settings import Fraction, PositiveInt
from wordlab.tasks.language_modeling.model import DEFAULT_DIM, NeuralLanguageModel, State
from wordlab.text.vocabulary import Vocabulary

PIECE = 256  # Attention's cost is quadratic in the tokens that it takes at once, so long texts go in pieces.


@register("transformer_lm")
class TransformerLM(NeuralLanguageModel):
    """Predicts a word by self-attention over the words before it (Vaswani et al., 2017).

    Each layer attends to a sliding window, and keeps that window's keys and values as its state (Dai et al.,
    2019). Order enters only as a penalty on distance (Press et al., 2022). So a token's probability is the
    same wherever the text is cut into batches.

    Args:
        layers: How many blocks of attention and a feed-forward network are stacked.
        heads: Attention heads in each block. They divide `dim` among them.
        hidden: Size of the feed-forward network's hidden layer.
        context: How many tokens each layer attends to, the present one included.
        tied: Whether the word vectors are also the softmax's weights.
        dropout: Dropout on word vectors, on each block's two outputs and before the softmax.
    """

    defaults = {"optimizer.lr": 2e-3, "schedule.warmup": 0.05}
    capturable = True

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        layers: PositiveInt = 2,
        heads: PositiveInt = 4,
        hidden: PositiveInt = 512,
        context: PositiveInt = 64,
        tied: bool = True,
        dropout: Fraction = 0.15,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        _check_heads(self.dim, heads)
        self.heads, self.context, self.dropout = heads, context, dropout
        self.blocks = nn.ModuleList(Block(self.dim, heads, hidden, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(self.dim)
        self.add_output(self.dim, tied)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        super().check_settings(settings)
        if not settings["vectors"]:
            _check_heads(settings["dim"] or DEFAULT_DIM, settings["heads"])

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The state holds each layer's keys and values for the last `context - 1` tokens."""
        words = dropout(self.embed(tokens) * self.dim**0.5, self.dropout, self.training)
        pasts = list(state or [words.new_zeros(len(words), 0, 2 * self.dim)] * len(self.blocks))
        pieces = []
        for features in words.split(PIECE, 1):
            bias = self._bias(features.shape[1], pasts[0].shape[1], words.device)
            for layer, block in enumerate(self.blocks):
                features, memory = block(features, pasts[layer], bias)
                pasts[layer] = memory[:, max(memory.shape[1] - self.context + 1, 0) :]
            pieces.append(features)
        return dropout(self.norm(torch.cat(pieces, 1)), self.dropout, self.training), tuple(pasts)

    def _bias(self, time: int, past: int, device: torch.device) -> Tensor:
        """(1, heads, time, past + time): a slope of its own for each head, and -inf outside the window."""
        places = torch.arange(past + time, device=device)
        distance = places[past:, None] - places
        slopes = 2 ** -torch.linspace(0, 6, self.heads, device=device)
        bias = -slopes[None, :, None, None] * distance
        return bias.masked_fill((distance < 0) | (distance >= self.context), -torch.inf)


class Block(nn.Module):
    """Self-attention, then a feed-forward network. Each reads its normalised input, and is added to it."""

    def __init__(self, dim: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.norm = nn.LayerNorm(dim)
        self.query = nn.Linear(dim, dim)
        self.key_value = nn.Linear(dim, 2 * dim, bias=False)
        self.mix = nn.Linear(dim, dim)
        self.feed_forward = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, hidden), nn.GELU(), nn.Linear(hidden, dim))

    def forward(self, features: Tensor, past: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, time, dim) and (batch, past, 2 dim) keys and values -> new features, and all keys and values."""
        normal = self.norm(features)
        present = self.key_value(normal)
        memory = torch.cat([past.to(present.dtype), present], 1)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (self.query(normal), *memory.chunk(2, 2))
        )
        # Written out, because for so short a window torch's fused attention is slower on a CPU in 16 bits.
        weights = ((query * key.shape[3] ** -0.5) @ key.mT + bias.to(query.dtype)).softmax(3)
        attended = (weights @ value).transpose(1, 2).flatten(2)
        features = features + dropout(self.mix(attended), self.dropout, self.training)
        return features + dropout(self.feed_forward(features), self.dropout, self.training), memory


def _check_heads(dim: int, heads: int) -> None:
    if dim % heads:
        raise WordlabError(f"model.heads is {heads}, which does not divide the {dim} dimensions of a word vector.")
