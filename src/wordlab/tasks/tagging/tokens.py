"""From sentences of strings to the vectors that a tagger reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from wordlab.data.lengths import padded_places
from wordlab.nn.pretrained import Pretrained
from wordlab.text.spelling import Spelling
from wordlab.text.token_types import number_types
from wordlab.text.vocabulary import UNKNOWN, Vocabulary
from wordlab.vectors import Vectors


class Tokens(NamedTuple):
    """What a tagger knows of each of some tokens. They may be in a row, or in a (batch, time) grid."""

    words: Tensor
    """(...) rows of the trained word table."""
    spelling: Tensor
    """(..., features) rows of the table of shapes and affixes."""
    vectors: Tensor
    """(..., dim) pretrained vectors; dim is 0 if there are none."""


class TokenEmbedding(nn.Module):
    """Gives a token its word's vector and, beside that, the sum of vectors for its shape and affixes."""

    def __init__(
        self,
        vocab: Vocabulary,
        spelling: Spelling,
        vectors: Vectors | None,
        *,
        freeze: bool,
        word_dim: int,
        spelling_dim: int,
        word_dropout: float,
    ) -> None:
        super().__init__()
        self.vocab, self.spelling, self.word_dropout = vocab, spelling, word_dropout
        self.word_counts = nn.Buffer(torch.tensor([*vocab.counts.tolist(), 0]), persistent=False)
        self.feature_counts = nn.Buffer(torch.tensor(spelling.counts), persistent=False)
        self.pretrained = None if vectors is None else Pretrained(vectors, length=vectors.dim**0.5 / 2)
        word_dim = self.pretrained.dim if self.pretrained else word_dim
        self.size = word_dim + spelling_dim
        # Pretrained vectors are trained by learning a change to each. The last row serves rare words.
        self.words = None if freeze else nn.Embedding(len(vocab) + 1, word_dim)
        self.features = nn.EmbeddingBag(len(spelling), spelling_dim, mode="sum") if spelling_dim else None
        if self.words:
            nn.init.normal_(self.words.weight, std=0.0 if self.pretrained else 0.1)
        if self.features:
            nn.init.normal_(self.features.weight, std=0.05)

    def look_up(self, types: Sequence[str]) -> Tokens:
        words = np.zeros(len(types), np.int64)
        if self.words:
            words[:] = self.vocab.ids(map(self.vocab.tokenizer.normalise, types))
            words[words == UNKNOWN] = len(self.vocab)
        spelling = self.spelling.rows(types) if self.features else np.empty((len(types), 0), np.int64)
        vectors = self.pretrained(types)[0] if self.pretrained else np.empty((len(types), 0), np.float32)
        return Tokens(*map(torch.from_numpy, (words, spelling, vectors)))

    def forward(self, tokens: Tokens) -> Tensor:
        """(..., size)."""
        words, spelling, vectors = tokens
        if self.training and self.word_dropout:
            words = words.masked_fill(self._forgets(self.word_counts[words]), len(self.vocab))
            kinds = torch.arange(spelling.shape[-1], device=spelling.device)
            spelling = kinds.where(self._forgets(self.feature_counts[spelling]), spelling)
        if self.words:
            vectors = vectors + self.words(words) if self.pretrained else self.words(words)
        if not self.features:
            return vectors
        features = self.features(spelling.flatten(0, -2)).unflatten(0, words.shape)
        return torch.cat([vectors, features], -1)

    def _forgets(self, counts: Tensor) -> Tensor:
        """Which features pass for unknown this time. Rare ones often do, since unknown ones are like them."""
        return torch.rand(counts.shape, device=counts.device) * (counts + self.word_dropout) < self.word_dropout


class Sentences:
    """Sentences laid end to end, ready to be cut into batches. Each distinct token is looked up once."""

    def __init__(self, sentences: Sequence[Sequence[str]], embedding: TokenEmbedding) -> None:
        types, self._numbers, self.lengths = number_types(sentences)
        self.starts = self.lengths.cumsum() - self.lengths
        self.types = embedding.look_up(types)

    def positions(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """(batch, time): where these sentences' tokens lie among all. Padding repeats the last."""
        return padded_places(self.starts[rows], self.lengths[rows])

    def pick(self, table: Tensor, rows: NDArray[np.int64]) -> Tensor:
        """(batch, time, ...): these sentences' tokens, from a table with a row for each of `types`."""
        numbers = torch.as_tensor(self._numbers[self.positions(rows)], device=table.device)
        return table.index_select(0, numbers.flatten()).unflatten(0, numbers.shape)

    def batch(self, rows: NDArray[np.int64]) -> tuple[Tokens, Tensor]:
        """These sentences' tokens, and their lengths."""
        return Tokens(*(self.pick(table, rows) for table in self.types)), torch.from_numpy(self.lengths[rows])
