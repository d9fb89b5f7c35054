"""The window classifier."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from wordlab.errors import WordlabError
from wordlab.nn.crf import within
from wordlab.nn.precision import no_tf32
from wordlab.registry import register
from wordlab.settings import NonNegativeInt
from wordlab.tasks.tagging.model import Tagger
from wordlab.text.spelling import Spelling
from wordlab.text.tags import TagSet
from wordlab.text.vocabulary import Vocabulary


@register("window")
class WindowTagger(Tagger):
    """Tags a word from the vectors of the few words around it (Collobert et al., 2011).

    Args:
        window: How many words on each side the model sees.
        hidden: Size of the hidden layer. With 0 the scores are linear in the window: a plain softmax.
        activation: The hidden layer's function.
        loss: Cross-entropy, or a margin of 1 between the right tag and the best wrong one.
    """

    defaults = {"optimizer.lr": 4e-3}
    token_budget = 1_600_000

    def __init__(
        self,
        vocab: Vocabulary,
        spelling: Spelling,
        tags: TagSet,
        *,
        window: NonNegativeInt = 2,
        hidden: NonNegativeInt = 128,
        activation: Literal["sigmoid", "tanh", "relu"] = "relu",
        loss: Literal["cross_entropy", "max_margin"] = "cross_entropy",
        **settings: Any,
    ) -> None:
        super().__init__(vocab, spelling, tags, **settings)
        self.window, self.max_margin = window, loss == "max_margin"
        self.activation = getattr(torch, activation)
        self.edge = nn.Parameter(torch.zeros(self.embedding.size))  # stands for words outside the sentence
        self.first = nn.Linear((2 * window + 1) * self.embedding.size, hidden or len(tags))
        self.output = nn.Linear(hidden, len(tags)) if hidden else None

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        super().check_settings(settings)
        if not settings["hidden"] and settings["activation"] != "relu":
            raise WordlabError("With model.hidden=0 there is no layer for model.activation to act on.")

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        batch, time, size = inputs.shape
        margin = self.edge.expand(batch, self.window, size)
        padded = torch.cat([margin, inputs.where(within(lengths, time)[..., None], self.edge), margin], 1)
        # W x + b for every window x is a convolution, which spares copying each word into each window.
        weight = self.first.weight.view(self.first.out_features, 1, -1, size)
        with no_tf32(inputs):
            z = conv2d(padded[None].movedim(3, 1), weight.movedim(3, 1), self.first.bias)[0].movedim(0, 2)
        return self.output(self.drop(self.activation(z))) if self.output else z

    def loss(self, scores: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        if not self.max_margin:
            return super().loss(scores, tags, lengths)
        if self.crf:
            return self.crf.margin(scores, tags, lengths)
        right = scores.gather(2, tags[..., None])[..., 0]
        best_wrong = scores.scatter(2, tags[..., None], -torch.inf).amax(2)
        return ((1 - right + best_wrong).relu() * within(lengths, tags.shape[1])).sum()
