"""The averaged, weight-dropped LSTM."""

from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from wordlab.nn.dropout import dropout
from wordlab.nn.recurrent import Recurrent
from wordlab.registry import register
from wordlab.settings import Fraction, NonNegativeFloat, NonNegativeInt, PositiveInt
from wordlab.tasks.language_modeling.model import NeuralLanguageModel, State
from wordlab.text.vocabulary import Vocabulary

TIME = 1  # The axis along which a variational dropout mask stays the same.


@register("awd_lstm")
class AWDLSTM(NeuralLanguageModel):
    """A tied LSTM with many kinds of regularisation, for long training on little text (Merity et al., 2017).

    Args:
        hidden: Size of each layer but the last, which has the size of a word vector.
        layers: How many layers are stacked.
        word_dropout: The share of the vocabulary whose input vectors are dropped in a step.
        input_dropout: Variational dropout on the word vectors.
        hidden_dropout: Variational dropout between layers.
        output_dropout: Variational dropout after the last layer.
        weight_drop: Dropout on the recurrent weights.
        activation_penalty: Weight of the mean square of the outputs in the loss.
        slowness_penalty: Weight of the mean square of their change from one token to the next.
        averaging_patience: Weights are averaged once validation is worse than it was over this many
            checks before. With null they never are.
    """

    defaults = {"trainer.max_epochs": 40, "patience": 10}
    capturable = True

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        hidden: PositiveInt = 200,
        layers: PositiveInt = 2,
        word_dropout: Fraction = 0.1,
        input_dropout: Fraction = 0.4,
        hidden_dropout: Fraction = 0.2,
        output_dropout: Fraction = 0.4,
        weight_drop: Fraction = 0.5,
        activation_penalty: NonNegativeFloat = 2.0,
        slowness_penalty: NonNegativeFloat = 1.0,
        averaging_patience: NonNegativeInt | None = 5,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        self.word_dropout, self.output_dropout = word_dropout, output_dropout
        self.layer_dropouts = [input_dropout] + [hidden_dropout] * (layers - 1)
        self.activation_penalty, self.slowness_penalty = activation_penalty, slowness_penalty
        self.averaging_patience = averaging_patience
        sizes = pairwise([self.dim, *[hidden] * (layers - 1), self.dim])
        self.layers = nn.ModuleList(Recurrent("lstm", *size, weight_drop=weight_drop) for size in sizes)
        self.add_output(self.dim, tied=True)

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The last layer's outputs, before their dropout."""
        steps = self.embed(tokens)
        if self.training:
            steps = steps * dropout(steps.new_ones(len(self.symbols), 1), self.word_dropout, True)[tokens]
        states = list(state or [None] * len(self.layers))
        for at, (layer, rate) in enumerate(zip(self.layers, self.layer_dropouts, strict=True)):
            steps, states[at] = layer(dropout(steps, rate, self.training, shared=TIME), states[at])
        return steps, tuple(states)

    def loss(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, state = self(tokens, state)
        dropped = dropout(outputs, self.output_dropout, self.training, shared=TIME)
        loss = self.output.losses(dropped, targets).mean() + self.activation_penalty * dropped.square().mean()
        if tokens.shape[TIME] > 1:
            loss = loss + self.slowness_penalty * outputs.diff(dim=TIME).square().mean()
        return loss, state
