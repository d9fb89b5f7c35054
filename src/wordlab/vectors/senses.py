"""Several vectors for one word, and the choice among them by context (Huang et al., 2012)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.errors import WordlabError
from wordlab.text.tokenizer import JOINER
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors.vectors import Ranking, Vectors, unit

SHARPNESS = 10
"""A sense's chance grows as exp(SHARPNESS * the cosine between the context and the sense's centre)."""
FAMILIAR = 10_000
"""A sense is described by its neighbours among so many frequent words. Rare ones tell a reader little."""


class Sense(NamedTuple):
    name: str  # such as bank#2
    share: float  # of the word's occurrences, or the chance of this sense in a sentence
    neighbors: Ranking


class SenseVectors(Vectors):
    """Word vectors whose most frequent words also have a vector for each sense, such as `vectors["bank#2"]`.

    Args:
        prototypes: (split words, senses, dim) the senses' vectors, the most common sense first.
        shares: (split words, senses) the share of a word's occurrences that each sense has.
        centres: (split words, senses, dim) the unit centre of each sense's contexts.
        clues: (words, dim) what each word adds to a context.
        reach: How many words on each side make up a context.
    """

    stored = ("prototypes", "shares", "centres", "clues", "reach")

    def __init__(
        self,
        vocab: Vocabulary,
        matrix: NDArray[np.float32],
        prototypes: NDArray[np.float32],
        shares: NDArray[np.float32],
        centres: NDArray[np.float32],
        clues: NDArray[np.float32],
        reach: ArrayLike,
    ) -> None:
        super().__init__(vocab, matrix)
        self.prototypes, self.shares, self.centres, self.clues = prototypes, shares, centres, clues
        self.reach = int(np.asarray(reach).item())

    def _vector(self, word: str) -> NDArray[np.float32]:
        plain, _, number = word.rpartition("#")
        if word in self or plain not in self or not number.isdecimal():
            return super()._vector(word)
        vectors, _ = self.weigh(plain)
        if not 1 <= int(number) <= len(vectors):
            raise WordlabError(f"'{plain}' has no sense {number}. It has {len(vectors)}.")
        return vectors[int(number) - 1]

    def _plain(self, word: str) -> str:
        return word if word in self else word.rpartition("#")[0]

    def senses(self, word: str, sentence: str | None = None, count: int = 8) -> list[Sense]:
        """A word's senses, each with its neighbours. Given a sentence that holds the word, the likeliest is first."""
        vectors, weights = self.weigh(word, *self._around(word, sentence) if sentence is not None else ())
        name = self.words[self.row(word) or 0]
        familiar = Vectors(Vocabulary(self.words[:FAMILIAR], None, self.vocab.tokenizer), self.matrix[:FAMILIAR])
        senses = [
            Sense(f"{name}#{number}", weight, familiar.nearest(vector, count, without=[word]))
            for number, (vector, weight) in enumerate(zip(vectors, weights.tolist(), strict=True), start=1)
        ]
        return sorted(senses, key=lambda sense: -sense.share)

    def weigh(
        self, word: str, before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A word's (senses, dim) vectors, and the chance of each between some tokens; with none, its share."""
        row = self.row(word)
        if row is None or row >= len(self.shares) or not self.shares[row].any():
            return super()._vector(word)[None], np.ones(1, np.float32)
        used = self.shares[row] > 0
        left, right = (ids[ids >= 0] for ids in map(self.vocab.ids, (before, after)))
        context = self.clues[np.r_[left[-self.reach :], right[: self.reach]]].sum(0)
        weights = np.exp(SHARPNESS * self.centres[row] @ unit(context)) if context.any() else self.shares[row]
        return self.prototypes[row, used], weights[used] / weights[used].sum()

    def _around(self, word: str, sentence: str) -> tuple[list[str], list[str]]:
        tokens, token = self.vocab.tokenizer(sentence), JOINER.join(self.vocab.tokenizer(word))
        if token not in tokens:
            raise WordlabError(f"'{token}' is not among the sentence's tokens: {' '.join(tokens)}")
        at = tokens.index(token)
        return tokens[:at], tokens[at + 1 :]
