"""A text as a bag of its words and short runs of words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordlab.storage import read_json, write_json
from wordlab.text.tokenizer import Tokenizer
from wordlab.text.vocabulary import UNKNOWN, Vocabulary

STEM = 5


def ngrams(words: list[str], order: int) -> list[str]:
    """The different words, runs of up to `order` words, and stems of longer words, in the order met.

    An empty word marks each end of the text, so " what" is "what" at the start. A stem ends in a tab.
    """
    padded = ["", *words, ""]
    runs = (map(" ".join, zip(*[padded[at:] for at in range(n)], strict=False)) for n in range(2, order + 1))
    stems = [word[:STEM] + "\t" for word in words if len(word) >= STEM]
    return list(dict.fromkeys(chain(words, *runs, stems)))


class NgramBag:
    """Numbers the n-grams of the training texts.

    Args:
        known: The n-grams that have a column.
        order: The most words in one.
    """

    def __init__(self, known: Vocabulary, order: int) -> None:
        self.known, self.order = known, order

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[list[str]],
        tokenizer: Tokenizer,
        order: int,
        min_count: int,
        max_size: int | None,
    ) -> Self:
        counts = Counter(chain.from_iterable(map(ngrams, texts, repeat(order))))
        return cls(Vocabulary.from_counts(counts, tokenizer, min_count, max_size), order)

    def __len__(self) -> int:
        return len(self.known)

    def matrix(self, texts: Sequence[list[str]]) -> csr_array:
        """(texts, n-grams): which n-grams each text holds, scaled so that all texts weigh alike."""
        bags = [ngrams(words, self.order) for words in texts]
        sizes = np.fromiter(map(len, bags), np.int64, len(bags))
        columns = self.known.ids(chain.from_iterable(bags))
        rows = np.repeat(np.arange(len(bags)), sizes)[columns != UNKNOWN]
        weights = sizes[rows].astype(np.float32) ** -0.5
        return csr_array((weights, (rows, columns[columns != UNKNOWN])), shape=(len(bags), len(self)))

    def save(self, folder: Path) -> None:
        self.known.save(folder)
        write_json(folder / "order.json", self.order)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Vocabulary.load(folder), read_json(folder / "order.json"))
