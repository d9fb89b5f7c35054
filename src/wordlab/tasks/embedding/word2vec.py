"""What skip-gram, CBOW and plugins like them share: two tables of vectors, trained on windows of text."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from wordlab.data.batches import Batches
from wordlab.data.token_stream import TokenStream
from wordlab.errors import WordlabError
from wordlab.kernels.word2vec import Windows
from wordlab.nn.objectives import FullSoftmax, HierarchicalSoftmax, NegativeSampling
from wordlab.settings import Fraction, NonNegativeFloat, PositiveInt
from wordlab.tasks.embedding.growth import Rows
from wordlab.tasks.embedding.model import EmbeddingModel
from wordlab.tasks.embedding.windows import Span, SubsampleRule, WindowSampler, plan_spans
from wordlab.text.vocabulary import Vocabulary

NEGATIVES = 5
OBJECTIVES = {"negative": NegativeSampling, "hierarchical": HierarchicalSoftmax, "softmax": FullSoftmax}


class Word2Vec(EmbeddingModel):
    """A subclass gives `loss` on a `WindowBatch`, from `self.embedding` and `self.objective`.

    Args:
        dim: Size of a word vector.
        window: How far the context reaches. Each position draws its own radius, from 1 to this.
        side: Whether the context lies on both sides of a word, or only on its left.
        objective: Negative sampling, a hierarchical softmax over a Huffman tree, or the full softmax.
        negatives: Words drawn against each window, for negative sampling.
        subsample: Words with more than this share of the corpus are skipped part of the time. 0 keeps all.
        subsample_rule: A word of share f is kept with chance sqrt(t/f) + t/f (word2vec) or sqrt(t/f) (paper).
        add_output: A word's vector is its input vector plus this many times its output vector.
    """

    defaults = {"optimizer": "sgd", "optimizer.lr": 0.025, "schedule": "linear"}

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        dim: PositiveInt = 100,
        window: PositiveInt = 5,
        side: Literal["both", "left"] = "both",
        objective: Literal["negative", "hierarchical", "softmax"] = "negative",
        negatives: PositiveInt = NEGATIVES,
        subsample: Fraction = 1e-3,
        subsample_rule: SubsampleRule = "word2vec",
        add_output: NonNegativeFloat = 0.0,
    ) -> None:
        super().__init__(vocab)
        self.reach = (window, window if side == "both" else 0)
        self.negatives = negatives if objective == "negative" else 0
        self.subsample = subsample
        self.subsample_rule = subsample_rule
        self.add_output = add_output
        start = torch.empty(len(vocab), dim).uniform_(-1 / dim, 1 / dim)
        self.embedding = nn.Embedding.from_pretrained(start, freeze=False)
        self.objective = OBJECTIVES[objective](vocab.counts, dim)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings.get("add_output") and settings.get("objective") == "hierarchical":
            raise WordlabError("model.add_output needs an output vector for each word, and a tree has none.")
        if settings.get("objective", "negative") != "negative" and settings.get("negatives", NEGATIVES) != NEGATIVES:
            raise WordlabError(
                f"model.objective={settings['objective']} draws no negatives. Leave model.negatives out."
            )

    @cached_property
    def sampler(self) -> WindowSampler:
        return WindowSampler(self.vocab.counts, self.reach, self.negatives, self.subsample, self.subsample_rule)

    def windows(self, tokens: TokenStream, span: Span) -> Windows:
        return self.sampler.sample(tokens, span)

    def input_vectors(self) -> Tensor:
        return self.embedding.weight

    def matrix(self) -> Tensor:
        vectors = self.input_vectors()
        return vectors + self.add_output * self.objective.output.weight if self.add_output else vectors

    def rows(self, name: str) -> Rows | None:
        rows = super().rows(name)
        if rows and name.startswith("objective.") and isinstance(self.objective, HierarchicalSoftmax):
            # A node stands for the words below it, so only those of an unchanged tree can be carried over.
            tree = hash(self.objective.nodes.numpy().tobytes()), hash(tuple(rows.keys))
            return Rows([(tree, node) for node in range(len(rows.keys))], rows.counts)
        return rows

    def batches(self, tokens: TokenStream, size: int) -> Batches:
        plan: Any = partial(plan_spans, len(tokens), size)
        return Batches(
            plan,
            lambda span: self.sampler.as_batch(self.windows(tokens, span), int(span[1] - span[0])),
        )
