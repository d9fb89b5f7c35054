"""Runs the word2vec kernel on a model's own weights, from many threads."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import Optimizer

from wordlab.data.batches import Batches
from wordlab.data.token_stream import TokenStream
from wordlab.kernels import word2vec
from wordlab.kernels.simd import as_rows, padded_copy
from wordlab.nn.objectives import HierarchicalSoftmax, NegativeSampling
from wordlab.tasks.embedding.windows import Span, plan_spans
from wordlab.tasks.embedding.word2vec import Word2Vec

SPAN = 1 << 15
"""The most tokens, or cells, that a thread takes at a time."""
LEAST_STEPS = 16
"""Steps in an epoch, so that the learning rate falls smoothly on a small corpus too."""
DIVERGED = 3 * math.log(2)
"""The loss of one binary decision that is three times as bad as a guess."""
WIDEST_ON_GPU, MOST_NEGATIVES_ON_GPU = 48, 32
"""The largest context and the most negatives that a GPU's tile has room for."""


def too_high(loss: Any, decisions: Any) -> Any:
    """Whether a summed loss shows divergence. The allowance is for a few unlucky windows in a small step."""
    return loss > DIVERGED * decisions + 100


def divide(work: int, step: int | None) -> tuple[int, int]:
    """The steps in an epoch, and the size of a span. The threads have no say, so that any machine can repeat them.

    A step has many spans, so that little time is lost waiting for the last thread.
    """
    step = step or min(256 * SPAN, -(-work // LEAST_STEPS))
    return -(-work // step), min(step, max(step // 64, 2048), SPAN)


def share_rows(weight: nn.Parameter) -> NDArray[np.void]:
    """Moves a (rows, dim) parameter into padded memory, and returns that memory as kernels take it."""
    table = padded_copy(weight.detach().numpy())
    weight.data = torch.from_numpy(table)[:, : weight.shape[1]]
    return as_rows(table)


def word2vec_kernel(model: Word2Vec, pooling: int) -> "Word2VecKernel | None":
    return Word2VecKernel(model, pooling) if Word2VecKernel.suits(model) else None


class Word2VecKernel:
    optimizer = "sgd"
    optimizer_settings = ()
    embedding_type: type[nn.Embedding] = nn.Embedding

    @classmethod
    def suits(cls, model: Word2Vec) -> bool:
        """Whether a model has nothing but the two tables and an objective that the kernel knows."""
        return (
            type(model.embedding) is cls.embedding_type
            and [parameter.requires_grad for parameter in model.parameters()] == [True, True]
            and type(model.objective) in (NegativeSampling, HierarchicalSoftmax)
        )

    def __init__(self, model: Word2Vec, pooling: int) -> None:
        self.model = model
        self.pooling = pooling

    def for_gpu(self) -> "Word2VecKernel | None":
        model = self.model
        plain = type(model.embedding) is nn.Embedding and type(model).windows is Word2Vec.windows
        if not (plain and 0 < model.negatives <= MOST_NEGATIVES_ON_GPU and sum(model.reach) <= WIDEST_ON_GPU):
            return None
        from wordlab.tasks.embedding.fused_gpu import Word2VecGPUKernel

        return Word2VecGPUKernel(model, self.pooling)

    def prepare(self, optimizer: Optimizer | None = None) -> None:
        objective = self.model.objective
        self.source, self.target = (
            share_rows(self.model.embedding.weight),
            share_rows(objective.output.weight),
        )
        self.tree = word2vec.Tree(np.zeros((0, 0), np.int32), np.zeros((0, 0), np.int8))
        if isinstance(objective, HierarchicalSoftmax):
            self.tree = word2vec.Tree(objective.nodes.numpy(), objective.turns.numpy())
        nothing = TokenStream([np.zeros(0, np.int32)], [], self.model.vocab)
        self.train(self.model.windows(nothing, (0, 0, 0)), 0.0)

    def batches(self, tokens: TokenStream, size: int | None) -> Batches:
        steps, span = divide(len(tokens), size)

        def plan(rng: np.random.Generator) -> list[NDArray[np.int64]]:
            spans = plan_spans(len(tokens), span, rng)
            return np.array_split(spans, steps)

        self.tokens = tokens
        return Batches(plan)

    def step(self, batch: NDArray[np.int64], rate: float, threads: int) -> tuple[Tensor, int]:
        with ThreadPoolExecutor(threads) as pool:
            loss, predictions, decisions = np.sum(list(pool.map(partial(self._train_span, rate), batch)), axis=0)
        tokens = int((batch[:, 1] - batch[:, 0]).sum())
        return torch.tensor(math.inf if too_high(loss, decisions) else loss / max(predictions, 1)), tokens

    def _train_span(self, rate: float, span: Span) -> tuple[float, int, int]:
        return self.train(self.model.windows(self.tokens, span), rate)

    def train(self, windows: word2vec.Windows, rate: float) -> tuple[float, int, int]:
        scratch = self.make_scratch()
        return word2vec.train(self.source, self.target, windows, self.tree, self.pooling, np.float32(rate), scratch)

    def make_scratch(self) -> word2vec.Scratch:
        outputs = max(self.tree.nodes.shape[1], 1 + self.model.negatives)
        return word2vec.make_scratch(self.model.embedding.embedding_dim, sum(self.model.reach), outputs)
