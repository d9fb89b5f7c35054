from typing import Any, Literal

import torch
from torch import Tensor, nn

from wordlab import register
from wordlab.data.batches import Batches
from wordlab.data.token_stream import TokenStream
from wordlab.settings import NonNegativeFloat, PositiveFloat, PositiveInt
from wordlab.tasks.embedding.cells import CellBatch, GloVeKernel, WeightedCells
from wordlab.tasks.embedding.counted import CountModel
from wordlab.tasks.embedding.model import Kernel
from wordlab.text.vocabulary import Vocabulary


@register("glove")
class GloVe(CountModel):
    """Fits the logs of co-occurrence counts by weighted least squares (Pennington et al., 2014).

    Args:
        dim: Size of a word vector.
        window: How many words on each side count as context. Rare words are removed first.
        x_max: Cells with this count or more have full weight.
        power: Smaller counts weigh (count / x_max) to this power.
        form: "paper" has biases and fits log X. "textbook" has none and fits log P(context | word).
    """

    defaults = {
        "optimizer": "adagrad",
        "optimizer.lr": 0.5,
        "optimizer.initial_accumulator_value": 25.0,
        "trainer.max_epochs": 15,
    }

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        dim: PositiveInt = 100,
        window: PositiveInt = 15,
        x_max: PositiveFloat = 10.0,
        power: NonNegativeFloat = 0.75,
        form: Literal["paper", "textbook"] = "paper",
        **counting: Any,
    ) -> None:
        super().__init__(vocab, window=window, **counting)
        self.x_max, self.power, self.form = x_max, power, form

        def table(width: int) -> nn.Embedding:
            start = torch.empty(len(vocab), width).uniform_(-0.5 / dim, 0.5 / dim)
            return nn.Embedding.from_pretrained(start, freeze=False)

        self.word, self.context = table(dim), table(dim)
        self.word_bias = table(1) if form == "paper" else None
        self.context_bias = table(1) if form == "paper" else None

    def loss(self, batch: CellBatch) -> Tensor:
        guess = (self.word(batch.word) * self.context(batch.context)).sum(1)
        if self.word_bias and self.context_bias:
            guess = guess + (self.word_bias(batch.word) + self.context_bias(batch.context))[:, 0]
        return batch.weight * (guess - batch.target) ** 2 / 2

    def matrix(self) -> Tensor:
        return self.word.weight + self.context.weight

    def cells(self, tokens: TokenStream) -> WeightedCells:
        return WeightedCells(self.count(tokens), tokens, self.x_max, self.power, self.form == "textbook")

    def batches(self, tokens: TokenStream, size: int) -> Batches:
        cells = self.cells(tokens)
        return Batches(lambda rng: list(cells.plan(size, rng)), cells.batch)

    def kernel(self) -> Kernel | None:
        trained = [parameter.requires_grad for parameter in self.parameters()]
        return GloVeKernel(self) if trained == [True] * (4 if self.form == "paper" else 2) else None
