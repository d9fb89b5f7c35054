"""Classifying text with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import torch
from numpy.typing import NDArray

from wordlab.text.batching import MOST_TEXTS, answer_each

if TYPE_CHECKING:
    from wordlab.tasks.classification.model import Classifier


def scoring_texts(model: "Classifier") -> int:
    """Texts in a batch that is only being classified. With many labels, their scores are what takes the memory."""
    return min(MOST_TEXTS, (1 << 22) // model.outputs)


class Prediction:
    """A text's likeliest `label`, with its `probability`. Regression gives a number, and no probabilities."""

    __slots__ = ("_names", "_row", "label", "probability")

    def __init__(
        self, label: str | float, probability: float | None = None, names: Sequence[str] = (), row: Any = ()
    ) -> None:
        self.label, self.probability, self._names, self._row = label, probability, names, row

    @property
    def probabilities(self) -> dict[str, float]:
        """Every label's probability. It is made when it is asked for, since that takes longer than classifying."""
        return dict(zip(self._names, np.asarray(self._row).tolist(), strict=True))

    def top(self, count: int) -> list[tuple[str, float]]:
        """The likeliest labels and their probabilities, best first."""
        row: NDArray[np.float64] = np.asarray(self._row)
        return [(self._names[at], float(row[at])) for at in np.argsort(-row, kind="stable")[:count].tolist()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prediction) and (self.label, self.probabilities) == (other.label, other.probabilities)

    def __repr__(self) -> str:
        return f"Prediction(label={self.label!r}, probability={self.probability!r})"


class LabelPredictor:
    """What `wordlab.load` returns for a classifier."""

    def __init__(self, model: "Classifier") -> None:
        self.model = model.eval()

    @overload
    def classify(self, texts: str) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def classify(self, texts: Iterator[str]) -> Iterator[Prediction]: ...  # type: ignore[overload-overlap]
    @overload
    def classify(self, texts: Iterable[str]) -> list[Prediction]: ...
    def classify(self, texts: str | Iterable[str]) -> Any:
        """Classifies a text, or each of many. An iterator is answered lazily."""
        return answer_each(texts, self._classify, scoring_texts(self.model))

    @torch.inference_mode()
    def _classify(self, texts: list[str]) -> list[Prediction]:
        names, device = self.model.labels.names, self.model.device
        outputs = self.model.predict(self.model.features.encode(texts).batch(device=device)).cpu().numpy()
        if self.model.head == "regression":
            return list(map(Prediction, outputs.tolist()))
        labels = map(names.__getitem__, outputs.argmax(1).tolist())
        return list(map(Prediction, labels, outputs.max(1).tolist(), repeat(names), outputs))
