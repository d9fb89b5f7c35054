"""Sentences of ids as one tensor."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wordlab.text.lexicon import END


def pad(sentences: Sequence[Sequence[int]], device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """(batch, time) ids, each sentence closed and padded by END, and the (batch,) lengths with one END."""
    lengths = [len(ids) + 1 for ids in sentences]
    padded = np.full((len(sentences), max(lengths)), END, np.int64)
    for row, ids in zip(padded, sentences, strict=True):
        row[: len(ids)] = ids
    return torch.as_tensor(padded, device=device), torch.tensor(lengths, device=device)
