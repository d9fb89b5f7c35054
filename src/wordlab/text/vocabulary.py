"""The words a model knows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.errors import WordlabError
from wordlab.storage import read_json, write_json
from wordlab.text.tokenizer import JOINER, Tokenizer

# Negative, so that no word has to be reserved: as indices they pick the last two rows of a longer table.
LINE_END = -1
UNKNOWN = -2


class Vocabulary:
    """Words in order of falling frequency, their counts, and the tokenizer that found them."""

    def __init__(
        self, words: Sequence[str], counts: ArrayLike | None = None, tokenizer: Tokenizer | None = None
    ) -> None:
        self.words = list(words)
        self.counts = np.ones(len(words), np.int64) if counts is None else np.asarray(counts, np.int64)
        self.tokenizer = tokenizer or Tokenizer("whitespace")

    @classmethod
    def from_counts(
        cls,
        counts: Mapping[str, int],
        tokenizer: Tokenizer | None = None,
        min_count: int = 1,
        max_size: int | None = None,
    ) -> Self:
        """Keeps the most frequent words. Words of equal count stay in the order given."""
        frequent = [word for word, count in counts.items() if count >= min_count]
        words = sorted(frequent, key=counts.__getitem__, reverse=True)[:max_size]
        if not words:
            if not any(counts.values()):
                raise WordlabError("The training data holds no words.")
            raise WordlabError(
                f"No word occurs {min_count} times in the training data (the highest count is "
                f"{max(counts.values())}). Lower data.min_count, or give more text."
            )
        return cls(words, [counts[word] for word in words], tokenizer)

    def grown(self, counts: Mapping[str, int], min_count: int = 1, max_size: int | None = None) -> Self:
        """Adds the counts of more text. Every old word stays, and new ones join while there is room."""
        new = [word for word, count in counts.items() if count >= min_count and word not in self]
        room = None if max_size is None else max(0, max_size - len(self))
        total = {word: old + counts.get(word, 0) for word, old in zip(self.words, self.counts.tolist(), strict=True)}
        total |= {word: counts[word] for word in sorted(new, key=counts.__getitem__, reverse=True)[:room]}
        return self.from_counts(total, self.tokenizer)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, token: str) -> bool:
        return token in self.index

    def find(self, query: str) -> int | None:
        """The id of a word or phrase as a person types it: "Paris" may find "paris", and "New York" "new_york"."""
        if query not in self:
            query = JOINER.join(self.tokenizer(query))
        return self.index.get(query)

    def ids(self, tokens: Iterable[str]) -> NDArray[np.int32]:
        """The id of each token, already normalised, or UNKNOWN."""
        find = self.index.get
        return np.array([find(token, UNKNOWN) for token in tokens], np.int32)

    def encode(self, text: str) -> NDArray[np.int32]:
        return self.ids(self.tokenizer(text))

    def save(self, folder: Path) -> None:
        content = {"tokenizer": asdict(self.tokenizer), "words": self.words, "counts": self.counts.tolist()}
        write_json(folder / "vocabulary.json", content, indent=None)

    @classmethod
    def load(cls, folder: Path) -> Self:
        content = read_json(folder / "vocabulary.json")
        phrases = tuple(map(tuple, content["tokenizer"].pop("phrases", ())))
        return cls(content["words"], content["counts"], Tokenizer(**content["tokenizer"], phrases=phrases))
