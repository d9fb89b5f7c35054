"""Input vectors that are put together from character n-grams, in torch and in the fused kernel."""

from array import array
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from wordlab.kernels import subword, word2vec
from wordlab.kernels.simd import as_rows, padded
from wordlab.tasks.embedding.fused import Word2VecKernel
from wordlab.tasks.embedding.growth import Rows
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors.subwords import Hashing


class SubwordEmbedding(nn.Embedding):
    """A word's vector is the mean of its own row and its n-grams' rows, which follow those of the words."""

    starts: Tensor
    parts: Tensor

    def __init__(self, vocab: Vocabulary, dim: int, hashing: Hashing) -> None:
        keys, starts = array("q"), [0]
        for row, word in enumerate(vocab.words):
            keys.extend([row - len(vocab), *hashing(word)])  # a negative key sorts before every bucket
            starts.append(len(keys))
        used, parts = np.unique(keys, return_inverse=True)
        super().__init__(len(used), dim, _weight=torch.empty(len(used), dim).uniform_(-1 / dim, 1 / dim))
        self.vocab, self.hashing, self.buckets = vocab, hashing, used[len(vocab) :]
        self.register_buffer("starts", torch.tensor(starts), persistent=False)
        self.register_buffer("parts", torch.from_numpy(parts).int(), persistent=False)

    def forward(self, words: Tensor) -> Tensor:
        """(n,) ids -> (n, dim)."""
        sizes = self.starts[words + 1] - self.starts[words]
        offsets = sizes.cumsum(0) - sizes
        shifts = (self.starts[words] - offsets).repeat_interleave(sizes)
        parts = self.parts[shifts + torch.arange(len(shifts), device=words.device)]
        total = embedding_bag(parts.long(), self.weight, offsets, mode="sum", sparse=self.sparse)
        # As in fastText, each part gets the mean's whole gradient, so that its learning rates carry over.
        return (total / sizes[:, None]).detach() + (total - total.detach())

    def all_words(self) -> Tensor:
        """(words, dim), with no gradient."""
        return (
            embedding_bag(self.parts, self.weight.detach(), self.starts[:-1].int(), mode="sum")
            / self.starts.diff()[:, None]
        )

    def rows(self) -> Rows:
        counts = np.bincount(self.parts.numpy(), self.vocab.counts.repeat(self.starts.diff().numpy()))
        return Rows([*self.vocab.words, *self.buckets.tolist()], counts)


class SubwordKernel(Word2VecKernel):
    embedding_type = SubwordEmbedding

    def train(self, windows: word2vec.Windows, rate: float) -> tuple[float, int, int]:
        table: Any = self.model.embedding
        size = 2 * max(self.model.reach) + 1
        ring, entered = (as_rows(padded(size, table.embedding_dim)) for _ in range(2))
        return subword.train(
            self.source,
            subword.Spellings(table.starts.numpy(), table.parts.numpy()),
            ring,
            entered,
            self.target,
            windows._replace(inputs=np.arange(len(windows.tokens), dtype=np.int32) % size),
            self.tree,
            self.pooling,
            np.float32(rate),
            self.make_scratch(),
        )
