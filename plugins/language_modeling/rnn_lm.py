"""A recurrent language model."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from wordlab.nn.cells import find_cell
from wordlab.nn.dropout import dropout
from wordlab.nn.recurrent import Recurrent
from wordlab.registry import register
from wordlab.settings import Fraction, PositiveInt
from wordlab.tasks.language_modeling.model import NeuralLanguageModel, State
from wordlab.text.vocabulary import Vocabulary


@register("rnn_lm")
class RecurrentLM(NeuralLanguageModel):
    """Predicts a word from a state that sums up all the text before it (Mikolov et al., 2010).

    Args:
        cell: lstm, gru, gru_cho, elman, elman_sigmoid, elman_relu, irnn, or a plugin's.
        hidden: Size of each layer.
        layers: How many layers are stacked.
        tied: Whether the word vectors are also the softmax's weights.
        dropout: Dropout before, between and after the layers.
    """

    capturable = True

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        cell: str = "lstm",
        hidden: PositiveInt = 200,
        layers: PositiveInt = 2,
        tied: bool = True,
        dropout: Fraction = 0.2,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        self.dropout = dropout
        self.rnn = Recurrent(cell, self.dim, hidden, layers=layers, dropout=dropout)
        features = self.dim if tied else hidden
        self.projection = nn.Identity() if features == hidden else nn.Linear(hidden, features)
        self.add_output(features, tied)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        super().check_settings(settings)
        find_cell(settings["cell"])

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, state = self.rnn(dropout(self.embed(tokens), self.dropout, self.training), state)
        return self.projection(dropout(outputs, self.dropout, self.training)), state
