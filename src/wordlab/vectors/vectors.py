"""Words with their vectors, and the questions that can be put to them."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from wordlab.errors import WordlabError, suggest
from wordlab.text.tokenizer import JOINER
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors.reader import read_vectors
from wordlab.vectors.writer import VectorFormat, write_vectors

Ranking = list[tuple[str, float]]
Method = Literal["3cosadd", "3cosmul"]
COSMUL_FLOOR = np.float32(1e-6)


class UnknownWordError(WordlabError, KeyError):
    __str__ = WordlabError.__str__  # KeyError would put the message in quotes


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Vectors scaled to length 1 along the last axis. Zero vectors stay zero."""
    return vectors / _lengths(vectors)[..., None]


def _lengths(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.maximum(np.sqrt(np.einsum("...d,...d", vectors, vectors)), np.float32(1e-30))


class Vectors:
    """Word vectors. A query goes through the tokenizer they were trained with, so "Paris" can find "paris".

    Args:
        vocab: The words, most frequent first.
        matrix: (words, dim), in the vocabulary's order.
    """

    stored: ClassVar[tuple[str, ...]] = ()
    """A subclass's further constructor arguments: arrays, which are saved with the matrix."""

    def __init__(self, vocab: Vocabulary, matrix: NDArray[np.float32]) -> None:
        self.vocab = vocab
        self.matrix = matrix

    @property
    def words(self) -> list[str]:
        return self.vocab.words

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    def __len__(self) -> int:
        return len(self.vocab)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def __contains__(self, word: str) -> bool:
        return self.row(word) is not None

    def __getitem__(self, words: str | Iterable[str]) -> NDArray[np.float32]:
        """A word's vector, or a matrix with a row for each of several words."""
        if isinstance(words, str):
            return self._vector(words)
        return np.array(list(map(self._vector, words)), np.float32).reshape(-1, self.dim)

    def _vector(self, word: str) -> NDArray[np.float32]:
        if (row := self.row(word)) is None:
            alike = [known for known in self.words[:50_000] if known[:1].lower() == word[:1].lower()]
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(word, alike, n=1))
            raise UnknownWordError(f"'{word}' is not in the vocabulary.{hint}")
        return self.matrix[row]

    def row(self, word: str) -> int | None:
        """The word's row in `matrix`, if it has one."""
        return self.vocab.find(word)

    def lookup(self, tokens: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Each token's vector, or else its lower-case form's, or else zeros: (n, dim). Also which were found."""
        index, normalise = self.vocab.index, self.vocab.tokenizer.normalise

        def fall_back(token: str) -> int:
            token = token.replace(" ", JOINER) if token not in index else token
            return index.get(token, index.get(token.lower(), -1))

        rows = np.array([index[t] if t in index else fall_back(normalise(t)) for t in tokens], np.intp)
        return self.matrix[rows] * (rows >= 0)[:, None], rows >= 0

    def similarity(self, first: str, second: str) -> float:
        """The cosine between two words."""
        return float(unit(self[first]) @ unit(self[second]))

    def neighbors(self, word: str | Iterable[str], count: int = 10) -> Ranking:
        """The words nearest to a word, or to the mean direction of several, each with its cosine."""
        words = [word] if isinstance(word, str) else list(word)
        return self.nearest(unit(self[words]).sum(0), count, without=list(map(self._plain, words)))

    def _plain(self, word: str) -> str:
        """The word of the vocabulary that a query stands for."""
        return word

    def nearest(self, vector: NDArray[np.float32], count: int = 10, without: Sequence[str] = ()) -> Ranking:
        """The words nearest to any vector."""
        return self._best(self._cosines(vector), count, without)

    def analogy(self, a: str, b: str, c: str, count: int = 10, method: Method = "3cosadd") -> Ranking:
        """Answers "a is to b as c is to what?": the words nearest to b - a + c, or those with the best 3CosMul."""
        if method == "3cosadd":
            return self.nearest(unit(self[b]) - unit(self[a]) + unit(self[c]), count, without=[a, b, c])
        if method != "3cosmul":
            raise WordlabError(f"There is no method '{method}'. {suggest(method, get_args(Method))}")
        near_a, near_b, near_c = ((self._cosines(self[word]) + 1) / 2 for word in (a, b, c))
        return self._best(near_b * near_c / (near_a + COSMUL_FLOOR), count, asked=[a, b, c])

    def export(self, path: str | Path, format: VectorFormat | None = None, overwrite: bool = False) -> None:
        """Writes a file for other tools. By default it is word2vec's text, or its binary form for a .bin name."""
        path = Path(path).expanduser()
        if path.exists() and not overwrite:
            raise WordlabError(f"{path} exists. Choose another name, or replace it with --force (overwrite=True).")
        write_vectors(path, self.words, self.matrix, format)

    @cached_property
    def _row_lengths(self) -> NDArray[np.float32]:
        return _lengths(self.matrix)

    def _cosines(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.matrix @ unit(vector) / self._row_lengths

    def _best(self, scores: NDArray[np.floating], count: int, asked: Sequence[str]) -> Ranking:
        left_out = {row for word in asked if (row := self.row(word)) is not None}
        scores[list(left_out)] = -np.inf
        count = max(0, min(count, len(self) - len(left_out)))
        rows = np.argpartition(-scores, count - 1)[:count]
        return [(self.words[row], float(scores[row])) for row in rows[np.argsort(-scores[rows])]]

    def save(self, folder: Path) -> None:
        self.vocab.save(folder)
        save_file({"matrix": np.ascontiguousarray(self.matrix)}, folder / "vectors.safetensors")
        for name in self.stored:
            np.save(folder / name, np.asarray(getattr(self, name), order="C"), allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> Any:
        """Opens saved vectors, as the class that stores the arrays which the folder holds."""
        # Mapped, so that a query reads only the rows that it needs of a large table.
        more = {path.stem: np.asarray(open_memmap(path, "r")) for path in folder.glob("[!.]*.npy")}
        kinds: list[type[Vectors]] = [*Vectors.__subclasses__(), Vectors]
        kind = {frozenset(kind.stored): kind for kind in kinds}[frozenset(more)]
        return kind(Vocabulary.load(folder), load_file(folder / "vectors.safetensors")["matrix"], **more)

    @classmethod
    def read(cls, path: str | Path, encoding: str = "utf-8") -> Self:
        """Reads a word2vec (text or binary), GloVe or fastText .vec file, compressed or not."""
        words, matrix = read_vectors(Path(path), encoding)
        return cls(Vocabulary(words), matrix)
