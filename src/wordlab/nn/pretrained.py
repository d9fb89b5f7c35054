"""Word vectors as the input of another model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordlab.vectors import Vectors


class Pretrained:
    """Looks words up in vectors that are centred and scaled to a typical `length`.

    Vectors from any method then suit the same learning rate, and a word with no vector gets the average
    one, zero. The table is never copied or trained, so it serves words that the training data lacks.
    """

    def __init__(self, vectors: Vectors, length: float = 1.0) -> None:
        self.vectors = vectors
        frequent = np.asarray(vectors.matrix[:20_000], np.float32)
        self.dim: int = frequent.shape[1]
        self.centre = frequent.mean(0)
        self.scale = length / (float(np.sqrt(frequent.var(0).sum())) or 1.0)

    def __call__(self, words: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """(words, dim) vectors, and (words,) whether each word has one."""
        matrix, found = self.vectors.lookup(words)
        matrix -= self.centre
        matrix *= found[:, None] * np.float32(self.scale)
        return matrix, found
