"""Linear, logistic and softmax regression."""

from typing import Any

from torch import Tensor

from wordlab.registry import register
from wordlab.tasks.classification.model import Classifier
from wordlab.tasks.classification.texts import TextLayer, Texts
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.vocabulary import Vocabulary


@register("linear")
class LinearClassifier(Classifier):
    """Linear, logistic or softmax regression on a text's n-grams or its mean word vector."""

    defaults = {"optimizer.lr": 0.1}

    def __init__(self, vocab: Vocabulary, ngrams: NgramBag, labels: Labels, **settings: Any) -> None:
        super().__init__(vocab, ngrams, labels, **settings)
        self.layer = TextLayer(self.features, self.outputs)

    def forward(self, texts: Texts) -> Tensor:
        return self.layer(texts)
