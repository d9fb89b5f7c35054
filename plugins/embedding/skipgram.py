from typing import Any

from torch import Tensor

from wordlab import register
from wordlab.kernels.word2vec import EACH
from wordlab.tasks.embedding.fused import word2vec_kernel
from wordlab.tasks.embedding.model import Kernel
from wordlab.tasks.embedding.windows import WindowBatch
from wordlab.tasks.embedding.word2vec import Word2Vec
from wordlab.text.vocabulary import Vocabulary


@register("skipgram")
class SkipGram(Word2Vec):
    """Each word predicts the words around it (Mikolov et al., 2013).

    The pairs are grouped by the word that is predicted, so that those of one window share their
    output vectors and their negatives.
    """

    def __init__(self, vocab: Vocabulary, **settings: Any) -> None:
        super().__init__(vocab, **settings)
        # The words that have a centre on their left lie on its right.
        self.reach = self.reach[::-1]

    def loss(self, batch: WindowBatch) -> Tensor:
        window, place = batch.mask.nonzero(as_tuple=True)
        hidden = self.embedding(batch.context[window, place])
        return self.objective(hidden, batch.centre[window], batch.negatives[window])

    def kernel(self) -> Kernel | None:
        return word2vec_kernel(self, EACH)
