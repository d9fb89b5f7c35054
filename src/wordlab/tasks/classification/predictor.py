"""Classifying text with a trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np
import torch

if TYPE_CHECKING:
    from wordlab.tasks.classification.model import Classifier

SCORING_TEXTS = 4096
"""Texts in a batch that is only being classified."""


@dataclass
class Prediction:
    """The likeliest label and every label's probability. Regression gives a number and no probabilities."""

    label: str | float
    probabilities: dict[str, float]


class LabelPredictor:
    """What `wordlab.load` returns for a classifier."""

    def __init__(self, model: "Classifier") -> None:
        self.model = model.eval()

    @overload
    def classify(self, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def classify(self, texts: Sequence[str]) -> list[Prediction]: ...

    def classify(self, texts: str | Sequence[str]) -> Prediction | list[Prediction]:
        """Classifies a text, or each of many."""
        if isinstance(texts, str):
            return self.classify([texts])[0]
        texts = list(texts)
        starts = range(0, len(texts), SCORING_TEXTS)
        return [found for at in starts for found in self._classify_batch(texts[at : at + SCORING_TEXTS])]

    @torch.inference_mode()
    def _classify_batch(self, texts: list[str]) -> list[Prediction]:
        names, device = self.model.labels.names, next(self.model.parameters()).device
        outputs = self.model.predict(self.model.features.encode(texts).batch(np.arange(len(texts)), device))
        if self.model.head == "regression":
            return [Prediction(value, {}) for value in outputs.tolist()]
        return [
            Prediction(names[best], dict(zip(names, row, strict=True)))
            for best, row in zip(outputs.argmax(1).tolist(), outputs.tolist(), strict=True)
        ]
