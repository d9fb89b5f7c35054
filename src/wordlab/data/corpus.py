"""Running text, for word vectors and language models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordlab.data.module import DataModule, Split
from wordlab.data.token_cache import BLOCK, TokenizedText, tokenize
from wordlab.data.token_stream import TokenStream
from wordlab.errors import WordlabError
from wordlab.registry import register
from wordlab.sample.corpus import sentences
from wordlab.settings import Fraction, NonNegativeInt, PositiveInt, Source
from wordlab.storage import cached_text
from wordlab.text.records import find_sources
from wordlab.text.tokenizer import Tokenizer, TokenizerKind
from wordlab.text.vocabulary import LINE_END, Vocabulary

SAMPLE_SENTENCES = 20_000
MOST_HELD_OUT = 250_000
"""More tokens than this would make scoring slower, and no more exact."""

Pieces = list[NDArray[np.int32]]


@register("corpus")
class Corpus(DataModule):
    """Running text from plain files, a table's column or a Hugging Face dataset.

    Args:
        text: The column that holds the text, in a table or dataset.
        tokenizer: "unicode" for raw text; "whitespace" for text that is already tokenised.
        lowercase: Whether case is dropped.
        min_count: Words that occur fewer times in the training text are left out of the vocabulary.
        max_vocab: The most words to keep.
        holdout: The share of the training text that is cut out for each of valid and test, if it is not given.
        split_seed: Picks the held-out text. It is apart from `seed` so that runs share their test text.
        batch_size: The size of a step. Default: chosen by the task.
        analogies: The questions that word vectors are scored on: "sample", "google" (a download) or a file.
    """

    built_in = {"analogies": ("sample", "google")}

    def __init__(
        self,
        *,
        text: str | None = None,
        tokenizer: TokenizerKind = "unicode",
        lowercase: bool = False,
        min_count: PositiveInt = 1,
        max_vocab: PositiveInt | None = None,
        holdout: Fraction = 0.0,
        split_seed: NonNegativeInt = 0,
        batch_size: PositiveInt | None = None,
        analogies: Source = "sample",
        **sources: Any,
    ) -> None:
        super().__init__(**sources)
        self.column = text
        self.tokenizer = Tokenizer(tokenizer, lowercase)
        self.min_count = min_count
        self.max_vocab = max_vocab
        self.holdout = holdout
        self.split_seed = split_seed
        self.batch_size = batch_size
        self.analogies = analogies
        self._streams: dict[Split, TokenStream] = {}

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings["holdout"] > 0.4:
            raise WordlabError("data.holdout is cut out twice, for valid and for test, so it can be 0.4 at most.")

    def prepare(self, parts: Mapping[str, Any] | None = None) -> None:
        if parts:
            self.vocab: Vocabulary = parts["vocab"]
            self.tokenizer = self.vocab.tokenizer
        splits: dict[Split, tuple[Pieces, list[str]]] = {}
        only_test = parts and self.sources["test"]
        if not only_test and not self.sources["train"]:
            self.sources["train"] = cached_text("sample.txt", sentences(SAMPLE_SENTENCES, seed=0))
        for split, source in self.sources.items():
            if source and (split == "test" or not only_test):
                ids, words = self._read(source)
                splits[split] = [ids], words
        if not only_test:
            (ids,), words = splits["train"]
            missing: list[Split] = [split for split in ("valid", "test") if self.holdout and split not in splits]
            splits |= {split: (pieces, words) for split, pieces in self._cut(ids, missing).items()}
        if not parts:
            counts = _count(*splits["train"])
            self.vocab = Vocabulary.from_counts(counts, self.tokenizer, self.min_count, self.max_vocab)
        self._streams = {split: TokenStream(*text, self.vocab) for split, text in splits.items()}

    def tokens(self, split: Split) -> TokenStream | None:
        """The word ids of one split, or None if there is no such split."""
        return self._streams.get(split)

    def training_tokens(self) -> int:
        return len(self._streams["train"])

    def _read(self, source: str | list[str]) -> TokenizedText:
        hashes = {found: self.content_hash(found) for found in find_sources(source)}
        return tokenize(hashes, self.tokenizer, self.encoding, self.column)

    def _cut(self, ids: NDArray[np.int32], held_out: list[Split]) -> dict[Split, Pieces]:
        """Cuts an unbroken stretch out of the training text for each split, so that it keeps its context."""
        if not held_out:
            return {"train": [ids]}
        size = min(int(self.holdout * len(ids)), MOST_HELD_OUT)
        if size < 2:
            raise WordlabError(f"{len(ids)} tokens are too few to hold any out. Give data.valid and data.test.")
        start = int(np.random.default_rng(self.split_seed).integers(len(ids) - size * len(held_out)))
        cuts = [_line_start(ids, start + size * at, reach=size // 2) for at in range(len(held_out) + 1)]
        before, *middle, after = np.split(ids, cuts)
        pieces: dict[Split, Pieces] = {"train": [before, after]}
        return pieces | {split: [piece] for split, piece in zip(held_out, middle, strict=True)}


def _line_start(ids: NDArray[np.int32], at: int, reach: int) -> int:
    """Where the next line starts, or `at` itself in a line that goes on beyond `reach`."""
    ends = np.flatnonzero(ids[at : at + reach] == LINE_END)
    return at + int(ends[0]) + 1 if len(ends) else at


def _count(pieces: Pieces, words: list[str]) -> dict[str, int]:
    counts = np.zeros(len(words) + 1, np.int64)
    for piece in pieces:
        for start in range(0, len(piece), BLOCK):
            counts += np.bincount(piece[start : start + BLOCK] - LINE_END, minlength=len(counts))
    return dict(zip(words, counts[1:].tolist(), strict=True))
