from typing import Any

import torch
from torch import Tensor, nn

from wordlab import register
from wordlab.tasks.embedding.windows import WindowBatch
from wordlab.tasks.embedding.word2vec import Word2Vec
from wordlab.text.vocabulary import Vocabulary


@register("my_model")
class MyModel(Word2Vec):
    """Predicts a word from its context, with a learned weight for each place in the window.

    Args:
        average: Whether the weighted vectors are averaged or added up.
    """

    defaults = {"optimizer": "adam", "optimizer.lr": 0.01}

    def __init__(self, vocab: Vocabulary, *, average: bool = True, **settings: Any) -> None:
        super().__init__(vocab, **settings)
        self.average = average
        self.weights = nn.Parameter(torch.ones(sum(self.reach)))

    def loss(self, batch: WindowBatch) -> Tensor:
        """(batch, places) context words, and a mask of the real ones -> (batch,) losses."""
        hidden = (self.embedding(batch.context) * (self.weights * batch.mask)[..., None]).sum(1)
        if self.average:
            hidden = hidden / batch.mask.sum(1, keepdim=True)
        return self.objective(hidden, batch.centre, batch.negatives)
