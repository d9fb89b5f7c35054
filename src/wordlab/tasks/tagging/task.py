"""Training and scoring taggers."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.lengths import batches_by_length
from wordlab.data.module import Split
from wordlab.data.tagged import TaggedData
from wordlab.errors import WordlabError
from wordlab.metrics.spans import count_spans
from wordlab.registry import register
from wordlab.tasks.tagging.panels import log_test
from wordlab.tasks.tagging.predictor import SCORING_TOKENS
from wordlab.tasks.tagging.tokens import Sentences, Tokens
from wordlab.tasks.task import Task


class TrainingBatch(NamedTuple):
    tokens: Tokens
    lengths: Tensor
    tags: Tensor
    size: int


@register("tagging")
class Tagging(Task):
    """Gives every token of a sentence a tag: part of an entity, or a plain tag such as a part of speech."""

    data_type = TaggedData
    monitor = "valid/f1"
    mode = "max"

    def default_epochs(self) -> int:
        """What the model's budget of tokens pays for, from 5 to 30. Tiny data gets more, for 500 steps."""
        tokens = sum(len(tokens) for tokens, _ in self.data.examples["train"])
        most = min(max(round(500 * self.data.tokens_per_batch() / tokens), 30), 100)
        return min(max(round(self.model.token_budget / tokens), 5), most)

    def guessing_loss(self) -> float:
        return math.log(max(len(self.model.tags), 3))

    def batches(self, split: Split) -> Batches | None:
        if split not in self.data.examples:
            return None
        examples = self.data.examples[split]
        sentences = Sentences([tokens for tokens, _ in examples], self.model.embedding)
        if split != "train":
            plan = batches_by_length(sentences.lengths, SCORING_TOKENS)
            return Batches(lambda _: plan, lambda rows: (*sentences.batch(rows), rows))

        if new := {tag for _, tags in examples for tag in tags} - {*self.model.tags.names}:
            raise WordlabError(f"data.train has the tag {min(new)}, which the model that it goes on from lacks.")
        classes = self.model.tags.encode(tags for _, tags in examples)
        size = self.data.tokens_per_batch()

        def collate(rows: NDArray[np.int64]) -> TrainingBatch:
            tags = torch.from_numpy(classes[sentences.positions(rows)])
            return TrainingBatch(*sentences.batch(rows), tags, int(sentences.lengths[rows].sum()))

        return Batches(lambda rng: batches_by_length(sentences.lengths, size, rng), collate)

    def loss(self, batch: TrainingBatch) -> tuple[Tensor, int]:
        scores = self.model(self.model.drop(self.model.embedding(batch.tokens)), batch.lengths)
        return self.model.loss(scores, batch.tags, batch.lengths) / batch.size, batch.size

    def score_batch(self, batch: tuple[Tokens, Tensor, NDArray[np.int64]]) -> tuple[list[int], NDArray[np.int64]]:
        tokens, lengths, rows = batch
        return rows.tolist(), self.model.decode(self.model.embedding(tokens), lengths).cpu().numpy()

    def summarise(self, results: list[Any], split: Split) -> dict[str, Any]:
        names, examples = np.array(self.model.tags.names, object), self.data.examples[split]
        predicted = {
            row: tags[: len(examples[row][1])]
            for rows, classes in results
            for row, tags in zip(rows, names[classes].tolist(), strict=True)
        }
        counts = count_spans(((examples[row][1], tags) for row, tags in predicted.items()), self.model.tags.entities)
        by_type = {kind: counts.scores(kind) for kind in counts.kinds}
        if split == "test" and self.folder:
            log_test(self, predicted, counts)
        scores = {"f1": counts.scores()["f1"], "accuracy": counts.accuracy} | counts.scores()
        return scores | {f"{name}/{kind}": value for kind in by_type for name, value in by_type[kind].items()}
