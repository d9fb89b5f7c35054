from typing import Any

from torch import Tensor, nn

from wordlab import register
from wordlab.settings import PositiveInt
from wordlab.tasks.classification.model import Classifier
from wordlab.tasks.classification.texts import TextLayer, Texts
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.vocabulary import Vocabulary


@register("my_model")
class MyModel(Classifier):
    """Classifies a text through one layer of gated units.

    Args:
        hidden: How many units there are.
    """

    defaults = {"optimizer.lr": 0.01}

    def __init__(
        self, vocab: Vocabulary, ngrams: NgramBag, labels: Labels, *, hidden: PositiveInt = 32, **settings: Any
    ) -> None:
        super().__init__(vocab, ngrams, labels, **settings)
        self.first = TextLayer(self.features, 2 * hidden, random=True)
        self.output = nn.Linear(hidden, self.outputs)

    def forward(self, texts: Texts) -> Tensor:
        """A batch of texts -> (batch, outputs) scores."""
        values, gates = self.first(texts).chunk(2, 1)
        return self.output(values * gates.sigmoid())
