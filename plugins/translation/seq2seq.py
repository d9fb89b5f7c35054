"""The recurrent encoder and decoder, with each classic extension as a switch."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn

from wordlab.errors import WordlabError
from wordlab.nn.attention import AdditiveAttention, DotAttention
from wordlab.nn.cells import find_cell
from wordlab.nn.dropout import dropout
from wordlab.nn.linear import Linear
from wordlab.nn.output import OutputLayer
from wordlab.nn.precision import working_dtype
from wordlab.nn.recurrent import Recurrent
from wordlab.nn.search import State
from wordlab.registry import register
from wordlab.settings import Fraction, PositiveInt
from wordlab.tasks.translation.model import Decoded, TranslationModel
from wordlab.text.lexicon import Lexicon

ATTENTION = {"dot": DotAttention, "additive": AdditiveAttention}


@register("seq2seq")
class Seq2Seq(TranslationModel):
    """Translates with a recurrent encoder and decoder (Sutskever et al., 2014; Cho et al., 2014).

    Attention reads the decoder's states and is not fed back into them, so a whole sentence trains at once.

    Args:
        cell: The recurrent cell.
        dim: Size of the word vectors and the states. A bidirectional encoder gives half to each direction.
        layers: Stacked layers in the encoder, and as many in the decoder.
        attention: How the decoder looks back at the source.
        bidirectional: Whether the encoder also reads from right to left.
        reverse_source: Whether the source is turned around first.
        separate: Whether encoder and decoder have recurrent weights of their own, or are one network.
        feed_summary: Whether every decoder step sees the encoder's last state.
        feed_previous: Whether every decoder step sees the previous target word.
        residual: Whether word vectors are added to the recurrent states, with layer normalisation.
        tied: Whether the target's word vectors are also the output layer's weights.
        dropout: Dropout on word vectors and states; half as much before the output layer.
        word_dropout: The share of previous target words hidden in training; half as many source words.
    """

    def __init__(
        self,
        source: Lexicon,
        target: Lexicon,
        *,
        cell: str = "lstm",
        dim: PositiveInt = 256,
        layers: PositiveInt = 1,
        attention: Literal["none", "dot", "additive"] = "dot",
        bidirectional: bool = True,
        reverse_source: bool = False,
        separate: bool = True,
        feed_summary: bool = True,
        feed_previous: bool = True,
        residual: bool = True,
        tied: bool = True,
        dropout: Fraction = 0.2,
        word_dropout: Fraction = 0.1,
        **settings: Any,
    ) -> None:
        super().__init__(source, target, **settings)
        self.dim, self.dropout, self.word_dropout = dim, dropout, word_dropout
        self.reverse_source, self.feed_previous = reverse_source, feed_previous
        self.source_vectors = nn.Embedding(len(source), dim)
        self.target_vectors = nn.Embedding(len(target), dim)
        for vectors in (self.source_vectors, self.target_vectors):
            nn.init.normal_(vectors.weight, std=0.7 * dim**-0.5)
        hidden = dim // 2 if bidirectional else dim
        self.encoder = Recurrent(cell, dim, hidden, layers=layers, bidirectional=bidirectional, dropout=dropout)
        self.decoder = Recurrent(cell, dim, dim, layers=layers, dropout=dropout) if separate else self.encoder
        self.encoder_norm = nn.LayerNorm(dim) if residual and attention != "none" else None
        self.decoder_norm = nn.LayerNorm(dim) if residual else None
        self.summary = Linear(dim, dim) if feed_summary else None
        self.attention = None if attention == "none" else ATTENTION[attention](dim)
        self.shared_state = 3 if self.attention else 0
        self.readout = Linear(2 * dim if self.attention else dim, dim)
        self.readout_norm = nn.LayerNorm(dim)
        self.output = OutputLayer(dim, len(target), tied=self.target_vectors if tied else None)
        self.target_vectors.requires_grad_(tied or feed_previous)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        find_cell(settings["cell"])
        if settings["bidirectional"] and settings["dim"] % 2:
            raise WordlabError("model.dim must be even: each direction of the encoder takes half.")
        if settings["bidirectional"] and not settings["separate"]:
            raise WordlabError("model.separate=false needs model.bidirectional=false: a decoder reads one way.")

    def encode(self, source: Tensor, lengths: Tensor) -> State:
        positions = torch.arange(source.shape[1], device=source.device)
        padding = positions >= lengths[:, None]
        if self.reverse_source:
            source = source.gather(1, _mirrored(padding))
        words = self._embed(self.source_vectors, source, self.word_dropout / 2)
        states, last = self.encoder(words, lengths=lengths)
        summary = self.summary(self.encoder.summary(last)) if self.summary else words.new_zeros(words[:, 0].shape)
        # The decoder starts where the encoder stopped, with each layer's two directions side by side.
        first = last.view(self.encoder.layers, self.encoder.directions, len(source), -1, self.encoder.hidden)
        first = first.permute(2, 0, 3, 1, 4).flatten(2)
        if not self.attention:
            return first, summary
        states = self._mix(words, states, self.encoder_norm)
        if self.reverse_source:  # so that attention weights are in the sentence's own order
            states = states.gather(1, _mirrored(padding)[..., None].expand_as(states))
        return first, summary, states, self.attention.keys(states), padding

    def decode(self, previous: Tensor, state: State) -> Decoded:
        hidden, summary, *memory = state
        if self.feed_previous:
            words = self._embed(self.target_vectors, previous, self.word_dropout)
        else:
            words = summary.new_zeros(*previous.shape, self.dim)
        states, hidden = self.decoder(words + summary[:, None], hidden.transpose(0, 1))
        states, weights = self._mix(words, states, self.decoder_norm), None
        if self.attention:
            context, weights = self.attention(states, *memory)
            states = torch.cat([states, context], -1)
        features = self.readout_norm(dropout(self.readout(states), self.dropout / 2, self.training))
        return Decoded(features, (hidden.transpose(0, 1), summary, *memory), weights)

    def _embed(self, vectors: nn.Embedding, ids: Tensor, word_dropout: float) -> Tensor:
        words = vectors(ids).to(working_dtype(vectors.weight)) * self.dim**0.5
        return dropout(dropout(words, word_dropout, self.training, shared=2), self.dropout, self.training)

    def _mix(self, words: Tensor, states: Tensor, norm: nn.LayerNorm | None) -> Tensor:
        states = dropout(states, self.dropout, self.training)
        # Gated states are several times smaller than word vectors, which would drown them.
        return norm(states.add(words, alpha=0.25)) if norm else states


def _mirrored(padding: Tensor) -> Tensor:
    """The (batch, source) positions that turn each sentence around, leaving its END and padding last."""
    positions = torch.arange(padding.shape[1], device=padding.device)
    words = (~padding).sum(1, keepdim=True) - 1
    return torch.where(positions < words, words - 1 - positions, positions)
