"""What a language model chooses from."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordlab.text.vocabulary import LINE_END, UNKNOWN, Vocabulary

UNKNOWN_WORD, LINE_END_WORD = "<unk>", "<eos>"


class Symbols:
    """The vocabulary's words under their own ids, then the line end and the unknown word.

    A corpus that already marks its rare words `<unk>`, as WikiText does, keeps that as its unknown word.
    """

    def __init__(self, vocab: Vocabulary) -> None:
        self.vocab = vocab
        self.names = [*vocab.words, LINE_END_WORD] + [UNKNOWN_WORD] * (UNKNOWN_WORD not in vocab)
        self.line_end = len(vocab)
        self.unknown = vocab.index.get(UNKNOWN_WORD, len(vocab) + 1)

    def __len__(self) -> int:
        return len(self.names)

    def convert(self, ids: NDArray[np.int32]) -> Tensor:
        """Vocabulary ids, with their negative LINE_END and UNKNOWN, as symbols."""
        symbols = ids.astype(np.int64)
        symbols[ids == LINE_END] = self.line_end
        symbols[ids == UNKNOWN] = self.unknown
        return torch.from_numpy(symbols)
