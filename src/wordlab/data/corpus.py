"""Running text, for word vectors and language models."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wordlab.data.module import DataModule, Split
from wordlab.data.phrases import THRESHOLDS, PhraseScore, find_phrases, join_phrases
from wordlab.data.stored_ids import StoredIds
from wordlab.data.token_cache import TokenizedText, tokenize
from wordlab.data.token_stream import Pieces, TokenStream, count_ids
from wordlab.errors import WordlabError
from wordlab.metrics.vector_scores import VectorScoring
from wordlab.registry import register
from wordlab.sample.corpus import sentences
from wordlab.settings import Fraction, NonNegativeInt, PositiveInt, Source
from wordlab.storage import cached_text
from wordlab.text.records import find_sources
from wordlab.text.running import is_table
from wordlab.text.tokenizer import Tokenizer, TokenizerKind
from wordlab.text.vocabulary import LINE_END, Vocabulary
from wordlab.vectors.vectors import Method

log = logging.getLogger(__name__)

SAMPLE_SENTENCES = 20_000
PHRASE_MIN_COUNT = 5
MOST_HELD_OUT = 250_000
"""More tokens than this would make scoring slower, and no more exact."""

Text = tuple[Pieces, list[str]]
"""Stretches of cached ids, and the word that each id stands for."""


@register("corpus")
class Corpus(DataModule):
    """Running text from plain files, a table's column or a Hugging Face dataset.

    Args:
        text: The column that holds the text, in a table or dataset, by name or by number from 1.
        tokenizer: "unicode" for raw text; "whitespace" for text that is already tokenised.
        lowercase: Whether case is dropped.
        min_count: Words that occur fewer times in the training text are left out of the vocabulary.
        max_vocab: The most words to keep.
        phrases: Passes that join pairs such as new_york. Two passes can make phrases of up to four words.
        phrase_score: Mikolov's count score, or normalised pointwise mutual information.
        phrase_threshold: The score that a pair must exceed. Default: 10 for count, 0.5 for npmi.
        phrase_min_count: Pairs that occur fewer times are never joined.
        holdout: The share of the training text that is cut out for each of valid and test, if it is not given.
        split_seed: Picks the held-out text. It is apart from `seed` so that runs share their test text.
        batch_size: The size of a step. Default: chosen by the task.
        analogies: The questions that word vectors are scored on: "sample", "google" (a download) or a file.
        analogy_method: How a question is answered.
        analogy_candidates: How many of the most frequent words may be answers.
        similarity: Files of rated word pairs to score word vectors on, such as WordSim-353 or SCWS.
    """

    built_in = {"analogies": ("sample", "google")}

    def __init__(
        self,
        *,
        text: str | int | None = None,
        tokenizer: TokenizerKind = "unicode",
        lowercase: bool = False,
        min_count: PositiveInt = 1,
        max_vocab: PositiveInt | None = None,
        phrases: NonNegativeInt = 0,
        phrase_score: PhraseScore = "count",
        phrase_threshold: float | None = None,
        phrase_min_count: PositiveInt = PHRASE_MIN_COUNT,
        holdout: Fraction = 0.0,
        split_seed: NonNegativeInt = 0,
        batch_size: PositiveInt | None = None,
        analogies: Source = VectorScoring.analogies,
        analogy_method: Method = VectorScoring.analogy_method,
        analogy_candidates: PositiveInt = VectorScoring.analogy_candidates,
        similarity: Source = VectorScoring.similarity,
        **sources: Any,
    ) -> None:
        super().__init__(**sources)
        self.column = text
        self.tokenizer = Tokenizer(tokenizer, lowercase)
        self.min_count = min_count
        self.max_vocab = max_vocab
        self.phrases = phrases
        self.phrase_score = phrase_score
        self.phrase_threshold = phrase_threshold
        self.phrase_min_count = phrase_min_count
        self.holdout = holdout
        self.split_seed = split_seed
        self.batch_size = batch_size
        self._streams: dict[str, TokenStream] = {}

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings["holdout"] > 0.4:
            raise WordlabError("data.holdout is cut out twice, for valid and for test, so it can be 0.4 at most.")
        tuned = settings["phrase_threshold"] is not None or settings["phrase_score"] != "count"
        if not settings["phrases"] and (tuned or settings["phrase_min_count"] != PHRASE_MIN_COUNT):
            raise WordlabError("Phrases are off, so their settings would do nothing. Add data.phrases=1.")
        if settings["phrase_score"] == "npmi" and (settings["phrase_threshold"] or 0) >= 1:
            raise WordlabError("NPMI is 1 at most, so data.phrase_threshold must be below 1.")

    def prepare(self, parts: Mapping[str, Any] | None = None) -> None:
        if parts:
            self._prepare(parts["vocab"], only_test=bool(self.sources["test"]))
        else:
            self._prepare(None)

    def extend(self, parts: Mapping[str, Any], grow: bool) -> None:
        old = parts["vocab"].tokenizer
        if replace(old, phrases=()) != self.tokenizer or self.phrases not in (0, len(old.phrases)):
            raise WordlabError(
                f"A model keeps its tokenizer. This one has data.tokenizer={old.kind}, "
                f"data.lowercase={str(old.lowercase).lower()} and data.phrases={len(old.phrases)}."
            )
        self._prepare(parts["vocab"], grow=grow)

    def _prepare(self, old: Vocabulary | None, only_test: bool = False, grow: bool = False) -> None:
        if old is not None:
            self.tokenizer = replace(old.tokenizer, phrases=())
        splits = self._read_given("test") if only_test else self._read_all()
        passes = list(old.tokenizer.phrases) if old is not None else []
        for number in range(self.phrases if old is None else len(passes)):
            if old is None:
                passes.append(self._find_phrases(*splits["train"]))
            splits = {split: join_phrases(*text, passes[number]) for split, text in splits.items()}
        if old is None:
            tokenizer = replace(self.tokenizer, phrases=tuple(passes))
            self.vocab = Vocabulary.from_counts(_count(*splits["train"]), tokenizer, self.min_count, self.max_vocab)
        else:
            self.vocab = old.grown(_count(*splits["train"]), self.min_count, self.max_vocab) if grow else old
        self._streams = {split: TokenStream(*text, self.vocab) for split, text in splits.items()}

    @property
    def training_text(self) -> TokenStream:
        return self._streams["train"]

    def tokens(self, split: Split) -> TokenStream | None:
        """The word ids of one split, or None if there is no such split."""
        return self._streams.get(split)

    def training_tokens(self) -> int:
        return len(self.training_text)

    def _read_all(self) -> dict[str, Text]:
        if not self.sources["train"]:
            self.sources["train"] = cached_text("sample.txt", sentences(SAMPLE_SENTENCES, seed=0))
        ids, words = self._read("train")
        splits = self._read_given("valid", "test")
        missing: list[Split] = [split for split in ("valid", "test") if self.holdout and split not in splits]
        return splits | {split: (pieces, words) for split, pieces in self._cut(ids, missing).items()}

    def _read_given(self, *splits: Split) -> dict[str, Text]:
        texts = {split: self._read(split) for split in splits if self.sources[split]}
        return {split: ([ids], words) for split, (ids, words) in texts.items()}

    def _read(self, split: Split) -> TokenizedText:
        hashes = {found: self.content_hash(found) for found in find_sources(self.sources[split] or [])}
        wants_table = split == "train" and self.column is not None
        if wants_table and not any(is_table(source, self.encoding, self.column) for source in hashes):
            raise WordlabError(f"The training data is plain text with no column {self.column!r}. Set data.text=null.")
        return tokenize(hashes, self.tokenizer, self.encoding, self.column)

    def _find_phrases(self, pieces: Pieces, words: list[str]) -> tuple[str, ...]:
        threshold = THRESHOLDS[self.phrase_score] if self.phrase_threshold is None else self.phrase_threshold
        found = find_phrases(pieces, words, self.phrase_score, threshold, self.phrase_min_count)
        if self.tokenizer.kind == "unicode":  # punctuation parts words, however often it stands beside one
            found = [pair for pair in found if all(any(map(str.isalnum, word)) for word in pair.split())]
        log.info(f"Found {len(found):,} phrases.")
        return tuple(found)

    def _cut(self, ids: StoredIds, held_out: list[Split]) -> dict[Split, Pieces]:
        """Cuts an unbroken stretch out of the training text for each split, so that it keeps its context."""
        if not held_out:
            return {"train": [ids]}
        size = min(int(self.holdout * len(ids)), MOST_HELD_OUT)
        if size < 2:
            raise WordlabError(f"{len(ids)} tokens are too few to hold any out. Give data.valid and data.test.")
        start = int(np.random.default_rng(self.split_seed).integers(len(ids) - size * len(held_out)))
        cuts = [_line_start(ids, start + size * at, reach=size // 2) for at in range(len(held_out) + 1)]
        before, *middle, after = (ids.part(*span) for span in pairwise([0, *cuts, len(ids)]))
        pieces: dict[Split, Pieces] = {"train": [before, after]}
        return pieces | {split: [piece] for split, piece in zip(held_out, middle, strict=True)}


def _line_start(ids: StoredIds, at: int, reach: int) -> int:
    """Where the next line starts, or `at` itself in a line that goes on beyond `reach`."""
    ends = np.flatnonzero(ids[at : at + reach] == LINE_END)
    return at + int(ends[0]) + 1 if len(ends) else at


def _count(pieces: Pieces, words: list[str]) -> dict[str, int]:
    return dict(zip(words, count_ids(pieces, len(words)).tolist(), strict=True))
