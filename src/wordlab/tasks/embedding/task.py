"""Training word vectors: by a fused kernel where one does what the config asks, and by autograd otherwise."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from wordlab.data.batches import Batches
from wordlab.data.corpus import Corpus
from wordlab.data.module import Split
from wordlab.metrics.vector_scores import VectorTests
from wordlab.registry import register
from wordlab.tasks.distributed import world_size
from wordlab.tasks.embedding.model import EmbeddingModel, Kernel
from wordlab.tasks.embedding.panels import log_test
from wordlab.tasks.task import Task

log = logging.getLogger(__name__)

# SGD adds up a batch's stale gradients, so its batches are small. Dense steps are costly, so theirs are large.
SMALL_BATCH, LARGE_BATCH, SCORING_BATCH = 128, 1024, 512
COLUMNS = ["section", "questions", "answered", "correct", "accuracy"]


@register("embedding")
class Embedding(Task):
    """Word vectors, scored on analogies."""

    data_type = Corpus
    headline = "valid/analogy_accuracy"
    mode = "max"
    model: EmbeddingModel

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.tests = VectorTests(self.config["data"])
        self.kernel: Kernel | None = None

    def batches(self, split: Split) -> Batches | None:
        tokens = self.data.tokens(split)
        if split == "train":
            return self._choose_path(tokens)
        # Analogies need no text, but Lightning needs a batch to validate or test at all.
        return (self.model.batches(tokens, SCORING_BATCH) if tokens else None) or Batches(lambda rng: [()])

    def _choose_path(self, tokens: Any) -> Batches | None:
        log.info(f"{len(tokens):,} tokens, {len(self.model.vocab):,} words in the vocabulary.")
        kernel = self.model.kernel()
        obstacle = self._obstacle(kernel) if kernel else "it has no fused kernel with these settings"
        if kernel and not obstacle:
            self.kernel, self.automatic_optimization = kernel, False
            return kernel.batches(tokens, self.data.batch_size)
        log.info(f"{self.model.name} trains on its torch loss, which is slower, because {obstacle}.")
        optimizer = self.config["optimizer"]["name"]
        sparse = optimizer in ("sgd", "adagrad", "sparseadam") and not self._extras(["initial_accumulator_value"])
        sparse &= world_size() == 1  # DDP would demand a sparse gradient even of a table that is used whole
        for module in self.model.modules():
            if isinstance(module, nn.Embedding):
                module.sparse = sparse
        size = SMALL_BATCH if sparse or optimizer == "sgd" else LARGE_BATCH
        return self.model.batches(tokens, self.data.batch_size or size)

    def _obstacle(self, kernel: Kernel) -> str | None:
        """What the config asks for that the kernel would ignore."""
        trainer = self.config["trainer"]
        owner = next(cls for cls in type(self.model).__mro__ if "kernel" in vars(cls))
        if any(getattr(type(self.model), name) is not getattr(owner, name) for name in ("loss", "batches")):
            return f"it changes the loss of {owner.__name__}"
        asked = self._extras(kernel.optimizer_settings)
        if self.config["optimizer"]["name"] != kernel.optimizer:
            asked.append(f"optimizer={self.config['optimizer']['name']}")
        if trainer.get("accelerator") != "cpu" and (torch.cuda.is_available() or torch.mps.is_available()):
            asked.append("trainer.accelerator")
        if trainer.get("precision") not in (None, 32, "32", "32-true"):
            asked.append("trainer.precision")
        if trainer.get("accumulate_grad_batches", 1) != 1:
            asked.append("trainer.accumulate_grad_batches")
        return f"the fused kernel does not implement {asked[0]}" if asked else None

    def _extras(self, allowed: Sequence[str]) -> list[str]:
        """Settings that make a step more than a plain one."""
        optimizer = self.config["optimizer"]
        extras = [f"optimizer.{key}" for key in optimizer if key not in ("name", "lr", *allowed) and optimizer[key]]
        return extras + ["trainer.gradient_clip_val"] * bool(self.config["trainer"].get("gradient_clip_val"))

    def on_train_start(self) -> None:
        if self.kernel:
            self.kernel.prepare(self.trainer.optimizers[0])

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        super().on_train_batch_end(outputs, batch, index)
        cut_short = self.trainer.should_stop or self.global_step == self.trainer.max_steps
        if cut_short or index + 1 == self.trainer.num_training_batches:
            self.model.pull_anchors()

    def training_step(self, batch: Any, index: int) -> Tensor | None:
        if self.kernel is None:
            losses = self.model.loss(batch)
            self.record_step(losses.sum() / max(len(losses), 1), batch.tokens)
            return losses.sum() * world_size()  # DDP averages the processes' gradients
        optimizer: Any = self.optimizers()
        # Threads race for the rows, so only a lone one can repeat itself.
        threads = 1 if self.config["trainer"].get("deterministic") else torch.get_num_threads()
        loss, tokens = self.kernel.step(batch, optimizer.param_groups[0]["lr"], threads)
        if not math.isfinite(loss):
            raise self.diverged(f"the loss is far above that of guessing at step {self.steps_trained}")
        self.record_step(torch.tensor(loss), tokens)
        optimizer.step()  # there are no gradients, but Lightning counts steps and saves checkpoints by this
        scheduler: Any = self.lr_schedulers()
        scheduler.step()
        return None

    def score_batch(self, batch: Any) -> tuple[float, int]:
        losses = self.model.loss(batch) if batch else torch.zeros(0)
        return losses.double().sum().item(), len(losses)

    def summarise(self, results: list[tuple[float, int]], split: Split) -> dict[str, Any]:
        vectors = self.model.word_vectors()
        scores, sections = self.tests.score(vectors, validation=split == "valid")
        if split == "test" and sections:
            rows = [[getattr(score, column) for column in COLUMNS] for score in sections]
            self.log_table("analogies", COLUMNS, rows)
        if split == "test" and self.folder:
            log_test(self, vectors, self.tests.questions, {score.section: score.marks.tolist() for score in sections})
        loss, predictions = map(sum, zip(*results, strict=True))
        return scores | ({"loss": loss / predictions} if predictions else {})
