from typing import Any

import torch
from torch import Tensor, nn

from wordlab import register
from wordlab.nn.output import OutputLayer
from wordlab.nn.recurrent import Recurrent
from wordlab.nn.search import State
from wordlab.settings import PositiveInt
from wordlab.tasks.translation.model import Decoded, TranslationModel
from wordlab.text.lexicon import Lexicon


@register("my_model")
class MyModel(TranslationModel):
    """Translates with two LSTMs and dot-product attention.

    Args:
        dim: Size of the word vectors and the states.
    """

    def __init__(self, source: Lexicon, target: Lexicon, *, dim: PositiveInt = 128, **settings: Any) -> None:
        super().__init__(source, target, **settings)
        self.source_vectors, self.target_vectors = nn.Embedding(len(source), dim), nn.Embedding(len(target), dim)
        self.encoder, self.decoder = Recurrent("lstm", dim, dim), Recurrent("lstm", dim, dim)
        self.readout = nn.Sequential(nn.Linear(2 * dim, dim), nn.LayerNorm(dim))
        self.output = OutputLayer(dim, len(target))

    def encode(self, source: Tensor, lengths: Tensor) -> State:
        """(batch, source) ids and (batch,) lengths -> tensors that each have a row for every sentence."""
        memory, last = self.encoder(self.source_vectors(source), lengths=lengths)
        padding = torch.arange(source.shape[1], device=source.device) >= lengths[:, None]
        return last[0], memory, padding

    def decode(self, previous: Tensor, state: State) -> Decoded:
        """(batch, time) target ids -> (batch, time, dim) features for the next ones, the state and the attention."""
        last, memory, padding = state
        outputs, last = self.decoder(self.target_vectors(previous), last[None])
        weights = (outputs @ memory.transpose(1, 2)).masked_fill(padding[:, None], -torch.inf).softmax(2)
        features = self.readout(torch.cat([outputs, weights @ memory], 2))
        return Decoded(features, (last[0], memory, padding), weights)
