from typing import Any

from torch import Tensor, nn

from wordlab import register
from wordlab.nn.recurrent import Recurrent
from wordlab.settings import PositiveInt
from wordlab.tasks.language_modeling.model import NeuralLanguageModel, State
from wordlab.text.vocabulary import Vocabulary


@register("my_model")
class MyModel(NeuralLanguageModel):
    """Predicts a word from an LSTM's output, added to the previous word's vector.

    Args:
        layers: How many layers are stacked.
    """

    def __init__(self, vocab: Vocabulary, *, layers: PositiveInt = 1, **settings: Any) -> None:
        super().__init__(vocab, **settings)
        self.rnn = Recurrent("lstm", self.dim, self.dim, layers=layers)
        self.norm = nn.LayerNorm(self.dim)
        self.add_output(self.dim, tied=True)

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """(batch, time) tokens -> (batch, time, dim) features, and the state that the next tokens go on from."""
        words = self.embed(tokens)
        outputs, state = self.rnn(words, state)
        return self.norm(words + outputs), state
