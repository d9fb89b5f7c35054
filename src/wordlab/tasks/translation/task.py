"""Training and scoring translators."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wordlab.data.batches import Batches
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


class Forced(NamedTuple):
    pairs: PairBatch
    previous: Tensor  # (batch, time) the ids that the decoder reads
    real: Tensor  # the positions that are not padding, in the flattened target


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

    def guessing_loss(self) -> float:
        return math.log(len(self.model.target))

    def on_train_start(self) -> None:
        left_out = {f"train/pairs_{reason}": count for reason, count in self.data.left_out.items()}
        self.report({"train/pairs": len(self.data.ids("train")), **left_out})

    def batches(self, split: Split) -> Batches | None:
        if (pairs := self.data.batches(split)) is None:
            return None
        return Batches(pairs.plan, lambda numbers: _teacher_forcing(pairs.collate(numbers)))

    def loss(self, batch: Forced) -> tuple[Tensor, int]:
        pairs, previous, real = batch
        features = self.model.decode(previous, self.model.encode(pairs.source, pairs.source_lengths)).features
        features, target = features.flatten(0, 1).index_select(0, real), pairs.target.take(real)
        return self.model.output.losses(features, target, self.model.smoothing).mean(), len(real)

    def score_batch(self, batch: Forced) -> Scored:
        pairs, previous, real = batch
        state, parts = self.model.encode(pairs.source, pairs.source_lengths), []
        for ids in previous.split(SCORED_STEPS, 1):
            features, state, _ = self.model.decode(ids, state)
            parts.append(features)
        log_probs = self.model.output.score(torch.cat(parts, 1).flatten(0, 1)[real], pairs.target.take(real))
        translations = dict(zip(pairs.numbers, Translator(self.model).translate(pairs.texts), strict=True))
        return Scored(translations, log_probs.cpu().double().sum().item(), len(real))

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


def _teacher_forcing(pairs: PairBatch) -> Forced:
    """Runs on the host, where finding the real positions keeps no step waiting."""
    previous = torch.nn.functional.pad(pairs.target[:, :-1], (1, 0), value=END)
    real = torch.arange(previous.shape[1]) < pairs.target_lengths[:, None]
    return Forced(pairs, previous, real.flatten().nonzero()[:, 0])
