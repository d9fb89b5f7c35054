"""A feed-forward language model."""

from typing import Any

import torch
from torch import Tensor, nn

from wordlab.nn.dropout import dropout
from wordlab.registry import register
from wordlab.settings import Fraction, PositiveInt
from wordlab.tasks.language_modeling.model import NeuralLanguageModel, State
from wordlab.text.vocabulary import Vocabulary


@register("feedforward_lm")
class FeedForwardLM(NeuralLanguageModel):
    """Predicts a word from the few words before it (Bengio et al., 2003).

    Args:
        context: How many previous words the model sees.
        hidden: Size of the hidden layer.
        tied: Whether the word vectors are also the softmax's weights.
        dropout: Dropout before and after the hidden layer.
    """

    capturable = True

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        context: PositiveInt = 4,
        hidden: PositiveInt = 200,
        tied: bool = True,
        dropout: Fraction = 0.1,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        self.context, self.dropout = context, dropout
        self.hidden = nn.Linear(context * self.dim, hidden)
        features = self.dim if tied else hidden
        self.projection = nn.Identity() if features == hidden else nn.Linear(hidden, features)
        self.add_output(features, tied)

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The state is the last `context - 1` tokens. Before the text starts they are line ends."""
        if state is None:
            state = tokens.new_full((len(tokens), self.context - 1), self.symbols.line_end)
        text = torch.cat([state, tokens], 1)
        windows = self.embed(text).unfold(1, self.context, 1).flatten(2)
        hidden = torch.tanh(self.hidden(dropout(windows, self.dropout, self.training)))
        return self.projection(dropout(hidden, self.dropout, self.training)), text[:, tokens.shape[1] :]
