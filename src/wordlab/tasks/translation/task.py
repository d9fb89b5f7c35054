"""Training and scoring translators."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wordlab.data.module import Split
from wordlab.data.parallel import PairBatch, ParallelData
from wordlab.metrics.translation import tokenizer_for, translation_scores
from wordlab.registry import register
from wordlab.tasks.task import Task
from wordlab.tasks.translation.model import TranslationModel
from wordlab.tasks.translation.panels import log_test
from wordlab.tasks.translation.predictor import Translator
from wordlab.text.lexicon import END

SAMPLES, COLUMNS = 20, ["source", "reference", "translation"]
SCORED_STEPS = 64  # Attention's memory grows with source times target, and no test pair is too long to score.


class Scored(NamedTuple):
    translations: dict[int, str]
    log_prob: float
    tokens: int


@register("translation")
class TranslationTask(Task):
    """Trains on the reference's own previous words. Scores the text that `wordlab translate` would print."""

    data_type = ParallelData
    monitor = "valid/bleu"
    mode = "max"
    model: TranslationModel
    data: ParallelData

    def default_epochs(self) -> int:
        """Training time grows as the root of the data: 10 epochs for 30,000 short pairs, 5 for 150,000."""
        tokens = sum(len(target) + 1 for _, target in self.data.ids("train"))
        return min(max(round(6700 / tokens**0.5), 3), 12)

    def on_train_start(self) -> None:
        left_out = {f"train/pairs_{reason}": count for reason, count in self.data.left_out.items()}
        self.report({"train/pairs": len(self.data.ids("train")), **left_out})

    def loss(self, batch: PairBatch) -> tuple[Tensor, int]:
        previous, real = _teacher_forcing(batch)
        features = self.model.decode(previous, self.model.encode(batch.source, batch.source_lengths)).features
        rows = real.flatten().nonzero()[:, 0]
        features, target = features.flatten(0, 1).index_select(0, rows), batch.target.flatten()[rows]
        return self.model.output.losses(features, target, self.model.smoothing).mean(), len(rows)

    def score_batch(self, batch: PairBatch) -> Scored:
        state, log_prob = self.model.encode(batch.source, batch.source_lengths), 0.0
        columns = (tensor.split(SCORED_STEPS, 1) for tensor in (*_teacher_forcing(batch), batch.target))
        for previous, real, target in zip(*columns, strict=True):
            features, state, _ = self.model.decode(previous, state)
            log_prob += self.model.output.score(features[real], target[real]).cpu().double().sum().item()
        translations = dict(zip(batch.numbers, Translator(self.model).translate(batch.texts), strict=True))
        return Scored(translations, log_prob, int(batch.target_lengths.sum()))

    def summarise(self, results: list[Scored], split: Split) -> dict[str, Any]:
        found = {number: text for result in results for number, text in result.translations.items()}
        rows = [(*self.data.examples[split][number], found[number]) for number in sorted(found)]
        _, references, translations = zip(*rows, strict=True)
        tokenizer = self.data.bleu_tokenizer or tokenizer_for(references)
        scores = translation_scores(translations, references, tokenizer, self.model.target.lowercase)
        tokens = sum(result.tokens for result in results)
        loss = -sum(result.log_prob for result in results) / tokens
        self.log_table(f"{split}_translations", COLUMNS, rows[:: math.ceil(len(rows) / SAMPLES)])
        if split == "test" and self.folder:
            log_test(self, rows, tokenizer)
        return scores | {"perplexity": math.exp(min(loss, 700)), "tokens": tokens, "pairs": len(rows)}


def _teacher_forcing(batch: PairBatch) -> tuple[Tensor, Tensor]:
    """The (batch, time) ids that the decoder reads, and which positions are not padding."""
    previous = torch.nn.functional.pad(batch.target[:, :-1], (1, 0), value=END)
    return previous, torch.arange(previous.shape[1], device=previous.device) < batch.target_lengths[:, None]
