"""The interface of taggers, and the parts that they share: token features, the CRF and decoding."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from wordlab.errors import WordlabError
from wordlab.nn.crf import CRF, viterbi, within
from wordlab.nn.dropout import dropout
from wordlab.settings import Fraction, NonNegativeFloat, NonNegativeInt, PositiveInt
from wordlab.tasks.model import Model
from wordlab.tasks.tagging.predictor import TagPredictor
from wordlab.tasks.tagging.tokens import TokenEmbedding
from wordlab.text.spelling import Spelling
from wordlab.text.tags import TagSet
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors


class Tagger(Model):
    """Gives each token a score for each tag. A subclass defines `forward`.

    Args:
        vectors: Word vectors to start from: a run or a vector file.
        freeze: Whether those vectors stay as they are.
        dim: Size of a word vector, if none are given. Default: 64.
        spelling_dim: Size of the vector that sums a token's shape and affixes. 0 leaves them out.
        crf: Whether whole tag sequences are scored, with a learned score for each pair of adjacent tags.
        dropout: Dropout on token vectors and hidden layers.
        word_dropout: In training, a word or affix with this count passes for unknown half of the time; rarer ones
            do so more often. 0 turns it off.
    """

    task = "tagging"
    defaults = {
        "data": "tagged",
        "optimizer": "adamw",
        "optimizer.lr": 8e-3,
        "optimizer.weight_decay": 0.25,
        "schedule": "linear",
        "schedule.warmup": 0.05,
        "trainer.precision": "auto",
    }
    token_budget = 4_200_000
    """About how many tokens training sees, unless trainer.max_epochs is set."""
    allowed: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        spelling: Spelling,
        tags: TagSet,
        *,
        vectors: Vectors | None = None,
        freeze: bool = False,
        dim: PositiveInt | None = None,
        spelling_dim: NonNegativeInt = 60,
        crf: bool = True,
        dropout: Fraction = 0.45,
        word_dropout: NonNegativeFloat = 10.0,
    ) -> None:
        super().__init__()
        self.tags, self.dropout = tags, dropout
        self.embedding = TokenEmbedding(
            vocab,
            spelling,
            vectors,
            freeze=freeze,
            word_dim=dim or 64,
            spelling_dim=spelling_dim,
            word_dropout=word_dropout,
        )
        self.register_buffer("allowed", torch.from_numpy(tags.allowed_transitions()), persistent=False)
        self.crf = CRF(self.allowed) if crf else None

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings.get("freeze") and not settings.get("vectors"):
            raise WordlabError("model.freeze=true needs vectors to freeze: set model.vectors.")
        if settings.get("dim") and settings.get("vectors"):
            raise WordlabError("model.vectors bring their own size: leave model.dim out.")

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time, embedding.size) token vectors and (batch,) lengths -> (batch, time, tags) scores."""
        raise NotImplementedError

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.dropout, self.training)

    def loss(self, scores: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """The loss of the right (batch, time) `tags`, summed over the batch."""
        if self.crf:
            return self.crf(scores, tags, lengths)
        losses = cross_entropy(scores.flatten(0, 1), tags.flatten(), reduction="none")
        return (losses * within(lengths, tags.shape[1]).flatten()).sum()

    def decode(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time): the best tag sequences among those that the tag scheme allows."""
        scores = self(inputs, lengths)
        transitions = self.crf.transitions if self.crf else scores.new_zeros(self.allowed.shape)
        return viterbi(scores, transitions.masked_fill(~self.allowed, -torch.inf), lengths)

    def predictor(self) -> TagPredictor:
        return TagPredictor(self)
