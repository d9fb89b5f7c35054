"""The multi-layer perceptron."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from wordlab.nn.dropout import dropout
from wordlab.registry import register
from wordlab.settings import Fraction, PositiveInt
from wordlab.tasks.classification.model import Classifier
from wordlab.tasks.classification.texts import TextLayer, Texts
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.vocabulary import Vocabulary


@register("mlp")
class MLPClassifier(Classifier):
    """A multi-layer perceptron on a text's n-grams or its mean word vector.

    Args:
        hidden: Size of a hidden layer.
        layers: How many hidden layers there are.
        activation: Their function.
        dropout: Dropout on each of them.
    """

    defaults = {"optimizer.lr": 0.01}

    def __init__(
        self,
        vocab: Vocabulary,
        ngrams: NgramBag,
        labels: Labels,
        *,
        hidden: PositiveInt = 64,
        layers: PositiveInt = 1,
        activation: Literal["sigmoid", "tanh", "relu"] = "relu",
        dropout: Fraction = 0.3,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, ngrams, labels, **settings)
        self.first = TextLayer(self.features, hidden, random=True)
        self.activation, self.dropout = getattr(torch, activation), dropout
        self.layers = nn.ModuleList(nn.Linear(hidden, size) for size in [hidden] * (layers - 1) + [self.outputs])

    def forward(self, texts: Texts) -> Tensor:
        values = self.first(texts)
        for layer in self.layers:
            values = layer(dropout(self.activation(values), self.dropout, self.training))
        return values
