"""The co-occurrence matrix of a corpus: counted within a memory budget, and kept in the cache.

The corpus is read a segment at a time, and the matrix is cut into bands of rows, each in a file of its own.
Memory holds one segment and a few bands, never the whole of either.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from wordlab.data.sentences import Sentences, cache_sentences
from wordlab.data.token_stream import TokenStream
from wordlab.errors import WordlabError, suggest
from wordlab.kernels.counting import CELL, count_rows, list_places, shuffle
from wordlab.storage import cached
from wordlab.text.tokenizer import TokenizerKind
from wordlab.text.vocabulary import LINE_END, UNKNOWN, Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Cells = NDArray[np.void]
"""Records with the fields word, context and count."""

# Half of the budget goes to a segment and half to the bands that are being worked on.
BUDGET_PER_TOKEN, BUDGET_PER_CELL, MOST_THREADS = 32, 256, 8
LONGEST_SEGMENT = 1 << 30


@dataclass(frozen=True)
class Counting:
    """What to count. `wordlab describe glove` explains each setting."""

    window: int = 5
    side: Literal["both", "left"] = "both"
    weighting: Literal["flat", "distance"] = "flat"
    max_count: float | None = None
    skip_frequent: int = 0
    memory_mb: int = 1024

    def __post_init__(self) -> None:
        if self.side not in ("both", "left") or self.weighting not in ("flat", "distance"):
            raise WordlabError("side is both or left, and weighting is flat or distance.")
        if min(self.window, self.memory_mb) < 1 or (self.max_count or 0) < 0:
            raise WordlabError("window, memory_mb and max_count must be above 0.")


class Cooccurrences:
    """X[word, context]: how often `context` falls in the window of `word`.

    Band b of n holds the rows b, b + n, b + 2n and so on, with its cells in random order.
    Any stretch of a band is therefore a fair sample of frequent and rare words.
    """

    def __init__(self, tokens: TokenStream, counting: Counting) -> None:
        self.vocab: Vocabulary = tokens.vocab
        key = [tokens.digest, len(self.vocab), astuple(counting)]
        self._folder = cached("cooccurrences", key, _Counter(tokens, counting).write)
        bands = len(list(self._folder.iterdir()))
        self.band_sizes = [(self._folder / str(band)).stat().st_size // CELL.itemsize for band in range(bands)]

    def __len__(self) -> int:
        """The number of cells that are not zero."""
        return sum(self.band_sizes)

    def read(self, band: int, start: int = 0, stop: int | None = None) -> Cells:
        stop = self.band_sizes[band] if stop is None else stop
        return np.fromfile(self._folder / str(band), CELL, stop - start, offset=start * CELL.itemsize)

    def bands(self) -> Iterator[Cells]:
        return map(self.read, range(len(self.band_sizes)))

    def row(self, word: str) -> dict[str, float]:
        """A word's contexts and their counts, the largest first."""
        if (row := self.vocab.find(word)) is None:
            raise WordlabError(f"'{word}' is not in the vocabulary.")
        cells = self.read(row % len(self.band_sizes))
        ranked = sorted(cells[cells["word"] == row].tolist(), key=lambda cell: (-cell[2], cell[1]))
        return {self.vocab.words[context]: count for _, context, count in ranked}

    def totals(self, by: Literal["word", "context"]) -> NDArray[np.float64]:
        """The sum of each row, or of each column."""
        totals = np.zeros(len(self.vocab))
        for cells in self.bands():
            totals += np.bincount(cells[by], cells["count"], len(totals))
        return totals

    def matrix(self) -> "csr_array":
        """The whole sparse matrix, in memory, in the order of `vocab.words`."""
        return as_matrix(np.concatenate(list(self.bands())), len(self.vocab))


def cooccurrences(
    source: str | Path | list[str] | None = None,
    *,
    sentences: Sentences | None = None,
    tokenizer: TokenizerKind = "unicode",
    lowercase: bool = False,
    min_count: int = 1,
    encoding: str = "utf-8",
    **counting: Any,
) -> Cooccurrences:
    """Counts a corpus, given as `data.train` would name it or as sentences. Other keywords go to `Counting`."""
    from wordlab.data.corpus import Corpus

    if (source is None) == (sentences is None):
        raise WordlabError("Give either a source or sentences to count.")
    known = [field.name for field in fields(Counting)]
    if unknown := [key for key in counting if key not in known]:
        raise WordlabError(f"There is no setting {unknown[0]}. {suggest(unknown[0], known)}")
    settings = Counting(**counting)
    if sentences is not None:
        source, tokenised = cache_sentences(sentences)
        tokenizer, encoding = "whitespace" if tokenised else tokenizer, "utf-8"
    files = list(map(str, source if isinstance(source, list) else [source]))
    corpus = Corpus(train=files, encoding=encoding, tokenizer=tokenizer, lowercase=lowercase, min_count=min_count)
    corpus.prepare()
    return Cooccurrences(corpus.training_text, settings)


def as_matrix(cells: Cells, size: int) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((cells["count"], (cells["word"], cells["context"])), shape=(size, size))


class _Counter:
    def __init__(self, tokens: TokenStream, counting: Counting) -> None:
        self.tokens, self.counting, self.threads = tokens, counting, min(torch.get_num_threads(), MOST_THREADS)
        self.size = len(tokens.vocab)
        distances = np.arange(1.0, counting.window + 1)
        self.left = 1 / distances if counting.weighting == "distance" else np.ones_like(distances)
        self.right = self.left if counting.side == "both" else self.left[:0]

    def write(self, folder: Path) -> None:
        budget = self.counting.memory_mb << 20
        bands = int(self._most_cells(self.tokens.counts).sum()) * BUDGET_PER_CELL // budget + 1
        self.bands = min(self.size, bands | 1)  # odd, so that a band's rows spread over the processor's cache
        self.segment = min(budget // BUDGET_PER_TOKEN, LONGEST_SEGMENT)
        self.runs: list[list[int]] = [[] for _ in range(self.bands)]  # each band's cells from each segment
        with ThreadPoolExecutor(self.threads) as pool:
            room = np.empty(min(self.segment, len(self.tokens)) + self.counting.window, np.int32)
            for tokens, first, last in self._segments():
                places, starts = room[: last - first], np.zeros(self.size + 2, np.int64)
                list_places(tokens, first, last, places, starts)
                list(pool.map(partial(self._count_band, folder, tokens, places, starts), range(self.bands)))
        del room, places, tokens
        if len(self.tokens) > self.segment:
            with ThreadPoolExecutor(min(self.threads, 2)) as pool:
                list(pool.map(partial(self._merge_band, folder), range(self.bands)))

    def _most_cells(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.minimum(counts * (len(self.left) + len(self.right)), self.size)

    def _segments(self) -> Iterator[tuple[NDArray[np.int32], int, int]]:
        """Text without its rare words, and the stretch of it whose windows are to be counted now."""
        window, edge = self.counting.window, np.array([LINE_END], np.int32)
        buffer = np.empty(min(self.segment, len(self.tokens)) + 2 * window + 2, np.int32)
        kept, first = edge[:0], 1
        for start in range(0, len(self.tokens), self.segment):
            size, blocks = 0, self.tokens.blocks(min(self.segment, 1 << 20), start, start + self.segment)
            for block in chain([edge, kept], (block[block != UNKNOWN] for block in blocks), [edge]):
                buffer[size : size + len(block)] = block
                size += len(block)
            # The last words wait for the next segment, which holds the rest of their windows.
            last = max(first, size - 1 - window * (start + self.segment < len(self.tokens)))
            yield buffer[:size], first, last
            kept = buffer[max(last - window, 1) : size - 1].copy()
            first = 1 + min(window, last - 1)

    def _count_band(
        self, folder: Path, tokens: NDArray[np.int32], places: NDArray[np.int32], starts: NDArray[np.int64], band: int
    ) -> None:
        words = np.arange(band, self.size, self.bands)
        cells = np.empty(self._most_cells(starts[words + 1] - starts[words]).sum(), CELL)
        sums, seen = np.zeros(self.size), np.empty(self.size + 1, np.int32)
        cells = cells[: count_rows(tokens, places, starts, words, self.left, self.right, sums, seen, cells)]
        self.runs[band].append(len(cells))
        with (folder / str(band)).open("ab") as file:
            file.write((self._finish(cells, band) if len(self.tokens) <= self.segment else cells).data)

    def _merge_band(self, folder: Path, band: int) -> None:
        with (folder / str(band)).open("rb") as file:
            runs = (as_matrix(np.fromfile(file, CELL, size), self.size).astype(float) for size in self.runs[band])
            total = sum(runs, next(runs)).tocoo()
        cells = np.empty(total.nnz, CELL)
        cells["word"], cells["context"], cells["count"] = total.row, total.col, total.data
        (folder / str(band)).write_bytes(self._finish(cells, band).data)

    def _finish(self, cells: Cells, band: int) -> Cells:
        if self.counting.skip_frequent:
            cells = cells[cells["context"] >= self.counting.skip_frequent]
        if self.counting.max_count:
            np.minimum(cells["count"], self.counting.max_count, out=cells["count"])
        shuffle(cells, band << 40)
        return cells
