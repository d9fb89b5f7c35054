"""Training word vectors: by a fused kernel where one does what the config asks, and by autograd otherwise."""

import logging
import time
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from wordlab.data.batches import Batches
from wordlab.data.corpus import Corpus
from wordlab.data.module import Split
from wordlab.metrics.vector_scores import VectorTests
from wordlab.nn.devices import device_type
from wordlab.registry import register
from wordlab.tasks.distributed import world_size
from wordlab.tasks.embedding.analogies_gpu import mark_on
from wordlab.tasks.embedding.model import EmbeddingModel, Kernel
from wordlab.tasks.embedding.panels import log_test
from wordlab.tasks.task import Task
from wordlab.vectors.analogies import mark_on_cpu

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

    def default_epochs(self) -> int:
        """Ten, or up to 100 on a corpus so small that ten would teach little."""
        return min(100, max(10, 10_000_000 // self.data.training_tokens()))

    def _choose_path(self, tokens: Any) -> Batches | None:
        log.info(f"{len(tokens):,} tokens, {len(self.model.vocab):,} words in the vocabulary.")
        kernel = self.model.kernel()
        obstacle = self._obstacle(kernel) if kernel else "it has no fused kernel with these settings"
        if kernel and not obstacle:
            self.kernel, self.automatic_optimization = self._place(kernel), False
            return self.kernel.batches(tokens, self.data.batch_size)
        log.info(f"{self.model.name} trains on its torch loss, which is slower, because {obstacle}.")
        optimizer = self.config["optimizer"]["name"]
        sparse = optimizer in ("sgd", "adagrad", "sparseadam") and not self._extras(["initial_accumulator_value"])
        sparse &= world_size() == 1  # DDP would demand a sparse gradient even of a table that is used whole
        for module in self.model.modules():
            if isinstance(module, nn.Embedding):
                module.sparse = sparse
        size = SMALL_BATCH if sparse or optimizer == "sgd" else LARGE_BATCH
        return self.model.batches(tokens, self.data.batch_size or size)

    def _place(self, kernel: Kernel) -> Kernel:
        """The kernel for the device that was asked for. Failing that, the CPU's beats the torch loss on any device."""
        trainer = self.config["trainer"]
        if (device := device_type(trainer["accelerator"])) == "cpu":
            return kernel
        if device != "cuda" or not find_spec("triton"):
            reason = "the GPU kernels need CUDA and Triton"
        elif trainer.get("deterministic"):
            reason = "a GPU adds up its changes in no fixed order"
        elif on_gpu := kernel.for_gpu():
            return on_gpu
        else:
            reason = "it has no GPU kernel with these settings"
        log.info(f"{self.model.name} trains on the CPU's fused kernel, because {reason}.")
        self.needs_cpu = True
        return kernel

    def _obstacle(self, kernel: Kernel) -> str | None:
        """What the config asks for that the kernel would ignore."""
        trainer = self.config["trainer"]
        owner = next(cls for cls in type(self.model).__mro__ if "kernel" in vars(cls))
        if any(getattr(type(self.model), name) is not getattr(owner, name) for name in ("loss", "batches")):
            return f"it changes the loss of {owner.__name__}"
        asked = self._extras(kernel.optimizer_settings)
        if self.config["optimizer"]["name"] != kernel.optimizer:
            asked.append(f"optimizer={self.config['optimizer']['name']}")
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
            started = time.perf_counter()
            self.kernel.prepare(self.trainer.optimizers[0])
            if self.device.type == "cuda":
                self.report({"train/compile_seconds": time.perf_counter() - started})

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
        if loss.is_cpu and not loss.isfinite():  # a GPU's is not waited for, and is checked when it is logged
            raise self.diverged(f"the loss is far above that of guessing at step {self.steps_trained}")
        self.record_step(loss, tokens)
        optimizer.step()  # there are no gradients, but Lightning counts steps and saves checkpoints by this
        scheduler: Any = self.lr_schedulers()
        scheduler.step()
        return None

    def score_batch(self, batch: Any) -> tuple[float, int]:
        losses = self.model.loss(batch) if batch else torch.zeros(0)
        return losses.double().sum().item(), len(losses)

    def summarise(self, results: list[tuple[float, int]], split: Split) -> dict[str, Any]:
        vectors = self.model.word_vectors()
        mark = mark_on_cpu if self.device.type == "cpu" else partial(mark_on, self.device)
        scores, sections = self.tests.score(vectors, split == "valid", mark)
        if split == "test" and scores.get("analogy_coverage") == 0:
            log.info("No analogy question has all its words in the vocabulary. Name others with data.analogies=FILE.")
        if split == "test" and sections:
            rows = [[getattr(score, column) for column in COLUMNS] for score in sections]
            self.log_table("analogies", COLUMNS, rows)
        if split == "test" and self.folder:
            log_test(self, vectors, self.tests.questions, {score.section: score.marks.tolist() for score in sections})
        loss, predictions = map(sum, zip(*results, strict=True))
        return scores | ({"loss": loss / predictions} if predictions else {})
