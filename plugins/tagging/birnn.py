"""The deep bidirectional recurrent tagger."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from wordlab.nn.cells import find_cell
from wordlab.nn.recurrent import Recurrent
from wordlab.registry import register
from wordlab.settings import PositiveInt
from wordlab.tasks.tagging.model import Tagger
from wordlab.text.spelling import Spelling
from wordlab.text.tags import TagSet
from wordlab.text.vocabulary import Vocabulary


@register("birnn")
class BiRNNTagger(Tagger):
    """Tags a word from the top states of networks that read the sentence both ways. By default a BiLSTM-CRF.

    Args:
        cell: The recurrent cell: lstm, gru, gru_cho, elman, elman_sigmoid, elman_relu or irnn.
        hidden: Size of each direction's state.
        layers: How many bidirectional layers are stacked.
    """

    defaults = {"trainer.gradient_clip_val": 1.0}

    def __init__(
        self,
        vocab: Vocabulary,
        spelling: Spelling,
        tags: TagSet,
        *,
        cell: str = "lstm",
        hidden: PositiveInt = 128,
        layers: PositiveInt = 2,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, spelling, tags, **settings)
        self.recurrent = Recurrent(
            cell, self.embedding.size, hidden, layers=layers, bidirectional=True, dropout=self.dropout
        )
        self.output = nn.Linear(self.recurrent.output_size, len(tags))

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        super().check_settings(settings)
        find_cell(settings["cell"])

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        # Most batches have no padding and run faster for it. On a GPU, finding that out would stall the step.
        unpadded = lengths.is_cpu and lengths.min() == inputs.shape[1]
        states, _ = self.recurrent(inputs, lengths=None if unpadded else lengths)
        return self.output(self.drop(states))
