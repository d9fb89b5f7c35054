"""The interface of classifiers, and their three heads."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

from wordlab.errors import WordlabError
from wordlab.nn.pretrained import Pretrained
from wordlab.settings import NonNegativeFloat
from wordlab.tasks.classification.predictor import LabelPredictor
from wordlab.tasks.classification.texts import TextFeatures, Texts
from wordlab.tasks.model import Model
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.numbers import to_numbers
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors


class Classifier(Model):
    """Predicts a class or a number for a word or a text. A subclass defines `forward`.

    Args:
        vectors: Word vectors to average over the text: a run or a vector file.
        freeze: Whether those vectors stay as they are. Training them overfits small data.
        bag: Whether the model reads the bag of n-grams. By default it does if it has no vectors.
        head: One linear node, one logistic node or a softmax. By default it is chosen from the labels.
        l2: Adds l2 / 2 times the sum of the squared weights to the mean loss.
    """

    task = "classification"
    defaults = {
        "data": "labelled",
        "optimizer": "adam",
        "schedule": "linear",
        "schedule.warmup": 0.0,
    }

    def __init__(
        self,
        vocab: Vocabulary,
        ngrams: NgramBag,
        labels: Labels,
        *,
        vectors: Vectors | None = None,
        freeze: bool = True,
        bag: bool | None = None,
        head: Literal["auto", "regression", "binary", "multiclass"] = "auto",
        l2: NonNegativeFloat = 0.0,
    ) -> None:
        super().__init__()
        self.labels, self.l2 = labels, l2
        self.head, self.head_reason = labels.choose_head(head)
        self.outputs = len(labels.names) if self.head == "multiclass" else 1
        if vectors is not None and not bag and ngrams.order != 2:
            raise WordlabError("With model.vectors, data.ngrams does nothing without the bag. Add model.bag=true.")
        pretrained = None if vectors is None else Pretrained(vectors)
        self.features = TextFeatures(vocab, ngrams if bag or not pretrained else None, pretrained, freeze)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        for name in ("bag", "freeze"):
            if settings.get(name) is False and not settings.get("vectors"):
                raise WordlabError(f"model.{name}=false needs word vectors: set model.vectors.")

    def forward(self, texts: Texts) -> Tensor:
        """(batch, outputs) scores, before the head's function."""
        raise NotImplementedError

    def targets(self, labels: Sequence[str]) -> Tensor:
        """(labels,) class numbers, or for regression standard scores, so that any unit suits one rate."""
        if self.head == "regression":
            return torch.from_numpy((to_numbers(labels) - self.labels.mean) / self.labels.spread)
        number = {name: index for index, name in enumerate(self.labels.names)}
        return torch.from_numpy(np.array([number[label] for label in labels]))

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        """The mean loss of a batch, with the penalty on all weights but the biases."""
        if self.head == "multiclass":
            loss = cross_entropy(scores, targets)
        else:
            measure = mse_loss if self.head == "regression" else binary_cross_entropy_with_logits
            loss = measure(scores[:, 0], targets.to(scores.dtype))
        if self.l2:
            loss = loss + self.l2 / 2 * sum(p.square().sum() for p in self.parameters() if p.ndim > 1)
        return loss

    def predict(self, texts: Texts) -> Tensor:
        """(batch, labels) probabilities, or for regression (batch,) numbers."""
        scores = self(texts).double()
        if self.head == "regression":
            return scores[:, 0] * self.labels.spread + self.labels.mean
        return scores.softmax(1) if self.head == "multiclass" else torch.cat([-scores, scores], 1).sigmoid()

    def predictor(self) -> LabelPredictor:
        return LabelPredictor(self)
