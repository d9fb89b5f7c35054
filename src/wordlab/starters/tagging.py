from typing import Any

import torch
from torch import Tensor, nn

from wordlab import register
from wordlab.settings import PositiveInt
from wordlab.tasks.tagging.model import Tagger
from wordlab.text.spelling import Spelling
from wordlab.text.tags import TagSet
from wordlab.text.vocabulary import Vocabulary


@register("my_model")
class MyModel(Tagger):
    """Tags a word from a convolution over it and its two neighbours.

    Args:
        hidden: How many filters there are.
    """

    def __init__(
        self, vocab: Vocabulary, spelling: Spelling, tags: TagSet, *, hidden: PositiveInt = 128, **settings: Any
    ) -> None:
        super().__init__(vocab, spelling, tags, **settings)
        self.convolution = nn.Conv1d(self.embedding.size, hidden, kernel_size=3, padding=1)
        self.output = nn.Linear(hidden, len(tags))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time, embedding.size) token vectors and (batch,) lengths -> (batch, time, tags) scores."""
        # Padding is zeroed, so that a sentence gets the same tags in any batch.
        real = torch.arange(inputs.shape[1], device=inputs.device) < lengths[:, None]
        hidden = self.convolution((inputs * real[..., None]).transpose(1, 2)).transpose(1, 2)
        return self.output(self.drop(hidden.relu()))
