"""Training and scoring classifiers."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.labelled import LabelledData
from wordlab.data.module import Split
from wordlab.errors import WordlabError
from wordlab.metrics.labels import class_scores, regression_scores
from wordlab.registry import register
from wordlab.tasks.classification.panels import log_test
from wordlab.tasks.classification.predictor import scoring_texts
from wordlab.tasks.classification.texts import Texts
from wordlab.tasks.task import Task
from wordlab.text.numbers import to_numbers

log = logging.getLogger(__name__)


@register("classification")
class Classification(Task):
    """Gives a word or a text one of several labels, or a number."""

    data_type = LabelledData

    def __init__(self, model: Any, data: Any, config: Mapping[str, Any], folder: Path | None = None) -> None:
        super().__init__(model, data, config, folder)
        self.regression = model.head == "regression"
        self.monitor, self.mode = ("valid/rmse", "min") if self.regression else ("valid/accuracy", "max")
        for split, examples in data.examples.items():
            self._check_labels([label for _, label in examples], split)
        if folder:
            log.info("Using the %s head: %s. model.head chooses another.", model.head, model.head_reason)

    def default_epochs(self) -> int:
        """Ten, or for small data as many as make 400 steps, up to 100."""
        return min(max(round(400 * self.data.texts_per_batch() / len(self.data.examples["train"])), 10), 100)

    def guessing_loss(self) -> float:
        return math.log(max(self.model.outputs, 3))  # Regression's targets have a variance of 1.

    def batches(self, split: Split) -> Batches | None:
        if split not in self.data.examples:
            return None
        texts, labels = zip(*self.data.examples[split], strict=True)
        encoded = self.model.features.encode(texts)
        if split != "train":
            plan = _cut(np.arange(len(texts)), scoring_texts(self.model))
            return Batches(lambda _: plan, lambda rows: (encoded.batch(rows), rows))

        targets = self.model.targets(labels)
        return Batches(
            lambda rng: _cut(rng.permutation(len(texts)), self.data.texts_per_batch()),
            lambda rows: (encoded.batch(rows), targets[rows], int(encoded.lengths[rows].sum())),
        )

    def loss(self, batch: tuple[Texts, Tensor, int]) -> tuple[Tensor, int]:
        texts, targets, tokens = batch
        return self.model.loss(self.model(texts), targets), tokens

    def score_batch(self, batch: tuple[Texts, NDArray[np.int64]]) -> tuple[NDArray[np.int64], Tensor]:
        texts, rows = batch
        outputs = self.model.predict(texts)
        return rows, (outputs if self.regression else outputs.argmax(1)).cpu()

    def summarise(self, results: list[Any], split: Split) -> dict[str, Any]:
        true = [self.data.examples[split][row][1] for rows, _ in results for row in rows]
        predicted = torch.cat([outputs for _, outputs in results]).numpy()
        if split == "test" and self.folder:
            log_test(self, predicted)
        if self.regression:
            return regression_scores(to_numbers(true), predicted)
        names = self.model.labels.names
        confusion = Counter(zip(true, (names[index] for index in predicted), strict=True))
        if split == "test":
            cells = [[*pair, count] for pair, count in sorted(confusion.items())]
            self.log_table("confusion", ["true", "predicted", "count"], cells)
        return class_scores(confusion)

    def _check_labels(self, labels: list[str], split: Split) -> None:
        if self.regression:
            to_numbers(labels, self.data.places)
        elif unseen := sorted(set(labels) - set(self.model.labels.names)):
            if split == "train":
                raise WordlabError(f"data.train has the label '{unseen[0]}', which the model it goes on from lacks.")
            if len(unseen) == len(set(labels)):
                known = self.model.labels.names[0]
                raise WordlabError(f"data.{split} has none of the model's labels: '{unseen[0]}', not '{known}'.")
            log.warning(
                "data.%s has labels that training lacks, such as '%s'. They count as errors.",
                split,
                unseen[0],
            )


def _cut(rows: NDArray[np.int64], size: int) -> list[NDArray[np.int64]]:
    """Batches of at most `size` that are all nearly equal, so that no step rests on a few leftovers."""
    return np.array_split(rows, -(-len(rows) // size))
