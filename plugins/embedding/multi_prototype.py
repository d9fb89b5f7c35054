from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wordlab import register
from wordlab.data.token_stream import TokenStream
from wordlab.kernels.word2vec import Windows
from wordlab.settings import PositiveInt
from wordlab.tasks.embedding.clustering import SenseClusters
from wordlab.tasks.embedding.growth import Rows
from wordlab.tasks.embedding.windows import Span
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import SenseVectors

from .skipgram import SkipGram


@register("multi_prototype")
class MultiPrototype(SkipGram):
    """A vector for each sense of a frequent word (Huang et al., 2012).

    It trains skip-gram, clusters each frequent word's contexts, and trains again with each occurrence
    relabelled by its cluster (bank#1, bank#2). The words that are predicted stay whole.

    Args:
        senses: The most senses of one word.
        split_words: So many of the most frequent words get senses.
        sense_window: How many words on each side tell a word's sense.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        senses: PositiveInt = 4,
        split_words: PositiveInt = 6000,
        sense_window: PositiveInt = 8,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, **settings)
        split, dim = min(split_words, len(vocab)), self.embedding.embedding_dim
        self.clusters = SenseClusters(len(vocab), split, senses, dim, sense_window)
        # The senses' rows follow the words' own.
        start = torch.cat([self.embedding.weight.data, torch.zeros(split * senses, dim)])
        self.embedding = nn.Embedding.from_pretrained(start, freeze=False)

    @property
    def prototypes(self) -> Tensor:
        """(split words, senses, dim)"""
        return self.embedding.weight.data[len(self.vocab) :].unflatten(0, self.clusters.shares.shape)

    def learn(self, data: Any, fit: Callable[..., None]) -> None:
        if not self.anchors:  # a model that grows keeps its senses
            fit(self, data)
            self.clusters.learn(self.matrix(), data.training_text, partial(self.sampler.sample, data.training_text))
            self.prototypes[:] = self.embedding.weight.data[: len(self.prototypes), None]
        fit(self, data)
        self.embedding.weight.data[: len(self.vocab)] = self.input_vectors()

    def windows(self, tokens: TokenStream, span: Span) -> Windows:
        windows = super().windows(tokens, span)
        return windows._replace(inputs=self.clusters.relabel(windows.tokens))

    def input_vectors(self) -> Tensor:
        """A word with senses gets their mean, weighted by their shares."""
        vectors, shares = self.embedding.weight.data[: len(self.vocab)].clone(), self.clusters.shares
        split = shares.any(1)
        vectors[: len(split)][split] = (shares[..., None] * self.prototypes).sum(1)[split]
        return vectors

    def rows(self, name: str) -> Rows | None:
        (split, senses), words, counts = self.clusters.shares.shape, self.vocab.words, self.vocab.counts
        if name == "embedding.weight":
            keys = [*words, *((word, sense) for word in words[:split] for sense in range(senses))]
            return Rows(keys, np.r_[counts, counts[:split].repeat(senses)])
        if name in ("clusters.centres", "clusters.shares"):
            return Rows(words[:split], counts[:split])
        return super().rows(name)

    def word_vectors(self) -> SenseVectors:
        clusters, plain = self.clusters, super().word_vectors()
        outputs = self.objective.output.weight[: len(self.prototypes), None]
        arrays = [self.prototypes + self.add_output * outputs, clusters.shares, clusters.centres, clusters.clues]
        prototypes, shares, centres, clues = (array.numpy(force=True) for array in arrays)
        return SenseVectors(self.vocab, plain.matrix, prototypes, shares, centres, clues, clusters.reach)
