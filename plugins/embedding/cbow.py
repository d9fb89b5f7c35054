from typing import Any, Literal

from torch import Tensor

from wordlab import register
from wordlab.kernels.word2vec import MEAN, SUM
from wordlab.tasks.embedding.fused import word2vec_kernel
from wordlab.tasks.embedding.model import Kernel
from wordlab.tasks.embedding.windows import WindowBatch
from wordlab.tasks.embedding.word2vec import Word2Vec
from wordlab.text.vocabulary import Vocabulary


@register("cbow")
class CBOW(Word2Vec):
    """The words around a word, pooled, predict it (Mikolov et al., 2013).

    Args:
        context: Whether the context's vectors are averaged or added up.
    """

    defaults = {"optimizer.lr": 0.05}

    def __init__(self, vocab: Vocabulary, *, context: Literal["mean", "sum"] = "mean", **settings: Any) -> None:
        super().__init__(vocab, **settings)
        self.context = context

    def loss(self, batch: WindowBatch) -> Tensor:
        hidden = (self.embedding(batch.context) * batch.mask[..., None]).sum(1)
        if self.context == "mean":
            # As in word2vec and gensim, each context word gets the mean's whole gradient and not
            # a share of it. Their learning rates then carry over.
            mean = hidden / batch.mask.sum(1, keepdim=True)
            hidden = hidden + (mean - hidden).detach()
        return self.objective(hidden, batch.centre, batch.negatives)

    def kernel(self) -> Kernel | None:
        return word2vec_kernel(self, MEAN if self.context == "mean" else SUM)
