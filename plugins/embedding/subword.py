from collections.abc import Mapping
from typing import Any

from torch import Tensor

from wordlab import WordlabError, register
from wordlab.kernels.word2vec import EACH
from wordlab.settings import PositiveInt
from wordlab.tasks.embedding.growth import Rows
from wordlab.tasks.embedding.model import Kernel
from wordlab.tasks.embedding.spelling import SubwordEmbedding, SubwordKernel
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import SubwordVectors
from wordlab.vectors.subwords import Hashing

from .skipgram import SkipGram


@register("subword")
class Subword(SkipGram):
    """Skip-gram in which a word shares vectors with those that are spelt like it (Bojanowski et al., 2017).

    Args:
        min_ngram: The fewest characters in an n-gram. The marks at a word's two ends count.
        max_ngram: The most.
        buckets: N-grams are hashed to this many rows. Only those that the vocabulary uses take memory.
    """

    defaults = {"optimizer.lr": 0.05}
    embedding: SubwordEmbedding

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        min_ngram: PositiveInt = 3,
        max_ngram: PositiveInt = 6,
        buckets: PositiveInt = 2_000_000,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        self.embedding = SubwordEmbedding(vocab, self.embedding.embedding_dim, Hashing(min_ngram, max_ngram, buckets))

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        super().check_settings(settings)
        if settings["min_ngram"] > settings["max_ngram"]:
            raise WordlabError("model.min_ngram cannot be above model.max_ngram.")

    def kernel(self) -> Kernel | None:
        return SubwordKernel(self, EACH) if SubwordKernel.suits(self) else None

    def input_vectors(self) -> Tensor:
        return self.embedding.all_words()

    def rows(self, name: str) -> Rows | None:
        return self.embedding.rows() if name == "embedding.weight" else super().rows(name)

    def word_vectors(self) -> SubwordVectors:
        plain, table = super().word_vectors(), self.embedding
        ngrams = table.weight[len(self.vocab) :].numpy(force=True)
        return SubwordVectors(self.vocab, plain.matrix, table.hashing, table.buckets, ngrams)
