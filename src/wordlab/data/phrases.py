"""Finds pairs of words that belong together, such as new_york, and joins them (Mikolov et al., 2013)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from wordlab.data.stored_ids import StoredIds
from wordlab.data.token_stream import Pieces, TokenStream
from wordlab.storage import cached
from wordlab.text.tokenizer import JOINER
from wordlab.text.vocabulary import Vocabulary

PhraseScore = Literal["count", "npmi"]
THRESHOLDS = {"count": 10.0, "npmi": 0.5}
BLOCK = 1 << 20
"""Tokens that are joined at a time."""


def find_phrases(pieces: Pieces, words: list[str], score: PhraseScore, threshold: float, min_count: int) -> list[str]:
    """The pairs that score above the threshold, each as two words with a space between. The scores are gensim's."""
    from wordlab.data.cooccurrence import Cooccurrences, Counting  # It brings Numba, which not every corpus needs.

    text = TokenStream(pieces, words, Vocabulary(words))
    pairs = Cooccurrences(text, Counting(window=1, side="left"))
    total, entries = text.counts.sum(), np.count_nonzero(text.counts) + len(pairs)
    found = []
    for band in pairs.bands():
        cells = band[band["count"] >= min_count]
        together = cells["count"].astype(float)
        apart = text.counts[cells["context"]].astype(float) * text.counts[cells["word"]]
        if score == "count":
            scores = (together - min_count) / apart * entries
        else:
            scores = np.log(together * total / apart) / np.log(total / together)
        found += [f"{words[first]} {words[second]}" for second, first, _ in cells[scores > threshold].tolist()]
    return sorted(found)


def join_phrases(pieces: Pieces, words: list[str], phrases: Sequence[str]) -> tuple[Pieces, list[str]]:
    """The text with each phrase as one token, and the words that its ids now stand for."""
    index = dict(zip(words, range(len(words)), strict=True))
    found = [pair for pair in map(str.split, phrases) if pair[0] in index and pair[1] in index]
    if not found:
        return pieces, words
    rows = sorted((index[a], index[b], index.setdefault(a + JOINER + b, len(index))) for a, b in found)
    vocab = Vocabulary(words)

    def joined(piece: StoredIds | NDArray[np.int32]) -> StoredIds:
        def build(folder: Path) -> None:
            with (folder / "ids").open("wb") as file:
                start, table = 0, np.array(rows)
                while start < len(piece):
                    ids, used = _join_block(piece[start : start + BLOCK + 1], table)
                    file.write(ids.data)
                    start += used

        return StoredIds(cached("phrases", [TokenStream([piece], words, vocab).digest, rows], build) / "ids")

    return [joined(piece) for piece in pieces if len(piece)], list(index)


def _join_block(ids: NDArray[np.int32], phrases: NDArray[np.int64]) -> tuple[NDArray[np.int32], int]:
    """Joins from the left. A block's last token is left for the next block, unless it ends a phrase.

    Args:
        phrases: Sorted rows of first word, second word and the phrase's own id.
    """
    firsts, seconds, wholes = phrases.T
    at = np.flatnonzero(np.isin(ids[:-1], firsts, kind="table") & np.isin(ids[1:], seconds, kind="table"))
    known, met = firsts << 32 | seconds, ids[at].astype(np.int64) << 32 | ids[at + 1]
    rows = np.searchsorted(known[:-1], met)
    at, rows = at[known[rows] == met], rows[known[rows] == met]
    # In a run of pairs that overlap, every second one has already lost its first word.
    run_start = np.maximum.accumulate(np.where(np.diff(at, prepend=-2) > 1, at, 0))
    taken = (at - run_start) % 2 == 0
    ids = ids.copy()
    ids[at[taken]] = wholes[rows[taken]]
    used = len(ids) if len(ids) <= BLOCK or BLOCK - 1 in at[taken] else BLOCK
    return np.delete(ids[:used], at[taken] + 1), used
