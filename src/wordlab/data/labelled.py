"""Texts with a label each."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wordlab.data.examples import ExampleData
from wordlab.errors import WordlabError
from wordlab.registry import register
from wordlab.sample.labelled import labelled_lines
from wordlab.settings import PositiveInt
from wordlab.storage import cached_text
from wordlab.text.labelled import read_labelled
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.token_types import tokenize_all
from wordlab.text.tokenizer import Tokenizer, TokenizerKind
from wordlab.text.vocabulary import Vocabulary


@register("labelled")
class LabelledData(ExampleData):
    """Texts or words with a class or a number, from CSV, TSV, JSON Lines, Parquet, fastText or Hugging Face.

    Args:
        text: The column of texts, by name or by number from 1. By default it is found.
        label: The column of labels, likewise.
        tokenizer: "unicode" for raw text; "whitespace" for text that is already tokenised.
        lowercase: Whether case is dropped.
        ngrams: The longest run of words in the bag.
        min_count: N-grams in fewer training texts than this are left out.
        max_vocab: The most n-grams to keep.
    """

    def __init__(
        self,
        *,
        text: str | int | None = None,
        label: str | int | None = None,
        tokenizer: TokenizerKind = "unicode",
        lowercase: bool = True,
        ngrams: PositiveInt = 2,
        min_count: PositiveInt = 1,
        max_vocab: PositiveInt | None = 500_000,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.text, self.label = text, label
        self.places: dict[str, str] = {}  # where each label was first read
        self.tokenizer = Tokenizer(tokenizer, lowercase)
        self.order, self.min_count, self.max_vocab = ngrams, min_count, max_vocab

    def read(self, source: str | Path) -> list[tuple[str, str]]:
        return read_labelled(source, self.encoding, self.text, self.label, self.places)

    def sample(self) -> str:
        return cached_text("labelled.tsv", labelled_lines(count=1000, seed=0))

    def identity(self, given: str) -> Hashable:
        return "".join(self.tokenizer.normalise(given).split())

    def make_parts(self, answers: Sequence[str]) -> None:
        self.labels = Labels.from_values(answers, [label for _, label in self.examples["train"]], self.places)
        texts = tokenize_all((text for text, _ in self.examples["train"]), self.tokenizer)
        counts = dict(zip(texts.types, np.bincount(texts.numbers).tolist(), strict=True))
        self.vocab = Vocabulary.from_counts(counts, self.tokenizer, self.min_count, self.max_vocab)
        self.ngrams = NgramBag.from_texts(texts, self.order, self.min_count, self.max_vocab)
        if not self.ngrams:
            raise WordlabError(f"No word is in {self.min_count} training texts. Lower data.min_count.")

    def texts_per_batch(self) -> int:
        """A step updates every weight, however small its batch, so large data takes large batches."""
        return self.batch_size or min(max(len(self.examples["train"]) // 40, 16), 8192)
