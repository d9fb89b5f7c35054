"""Sentences and their translations, as batches of ids."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from wordlab.data.batches import Batches
from wordlab.data.examples import ExampleData
from wordlab.data.lengths import batches_by_length
from wordlab.data.module import Split
from wordlab.data.padding import pad
from wordlab.errors import WordlabError
from wordlab.registry import register
from wordlab.sample.pairs import pair_lines
from wordlab.settings import PositiveInt
from wordlab.storage import cached_text
from wordlab.text.lexicon import Lexicon, Subwords, Words, tidy
from wordlab.text.pairs import Pair, read_pairs
from wordlab.text.records import find_sources
from wordlab.text.sentences import split_sentences
from wordlab.text.tokenizer import Tokenizer

log = logging.getLogger(__name__)

SCORING_TOKENS = 4000


class PairBatch(NamedTuple):
    """The pairs' numbers in their split, their raw sources, and each side as `pad` gives it."""

    numbers: list[int]
    texts: list[str]
    source: Tensor
    source_lengths: Tensor
    target: Tensor
    target_lengths: Tensor


@register("parallel")
class ParallelData(ExampleData):
    """Raw sentence pairs from two aligned files, a table with two columns, or Hugging Face.

    A held-out part has at most 2,000 source sentences, with all their translations.

    Args:
        text: A table's source column, by name or by number from 1. Of two columns, the first by default.
        label: The target column, likewise.
        tokenizer: "subwords" learns byte-pair pieces. "unicode" and "whitespace" keep whole words.
        lowercase: Whether case is dropped, in both languages and in BLEU.
        max_vocab: The most subwords or words in each language. By default subwords grow with the data.
        min_count: Words seen fewer times become <unk>; 2 by default. Not for subwords.
        max_length: Training pairs with more subwords or words on either side are left out.
        bleu_tokenizer: sacreBLEU's tokenizer. By default 13a, or char for a script without spaces.
    """

    most_held_out = 2000
    source: Lexicon
    target: Lexicon

    def __init__(
        self,
        *,
        text: str | int | None = None,
        label: str | int | None = None,
        tokenizer: Literal["subwords", "unicode", "whitespace"] = "subwords",
        lowercase: bool = False,
        max_vocab: PositiveInt | None = None,
        min_count: PositiveInt | None = None,
        max_length: PositiveInt = 150,
        bleu_tokenizer: Literal["13a", "intl", "zh", "char", "none"] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.text, self.label = text, label
        self.tokenizer, self.lowercase = tokenizer, lowercase
        self.max_vocab, self.min_count, self.max_length = max_vocab, min_count, max_length
        self.bleu_tokenizer = bleu_tokenizer
        self.left_out: dict[str, int] = {}
        self._directions: list[Pair] = []
        self._ids: dict[Split, list[tuple[list[int], list[int]]]] = {}

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings["tokenizer"] == "subwords" and settings["min_count"] is not None:
            raise WordlabError("data.min_count is for whole words. For subwords, set data.max_vocab.")

    def read_split(self, source: str | list[str]) -> list[Pair]:
        if hasattr(self, "source"):  # a trained model's
            self._directions.append((self.source.language, self.target.language))
        if not (pairs := read_pairs(find_sources(source), self.encoding, self.text, self.label, self._directions)):
            raise WordlabError(f"{source} holds no sentence pairs.")
        return pairs

    def sample(self) -> str:
        return cached_text("pairs.tsv", pair_lines(count=600, seed=0))

    def identity(self, given: str) -> Hashable:
        return tidy(given, lowercase=True)

    def make_parts(self, answers: Sequence[str]) -> None:
        self._drop_one_sided()
        self.source, self.target = (self._learn(texts) for texts in zip(*self.examples["train"], strict=True))
        self.source.language, self.target.language = self._directions[0] if self._directions else ("", "")
        self._drop_long()
        some = self.examples["train"][:: len(self.examples["train"]) // 2000 + 1]
        self.source.paragraphs = sum(len(split_sentences(tidy(text))) > 1 for text, _ in some) > len(some) / 10
        self.source.wordless = sum(not any(map(str.isalpha, text)) for text, _ in some) > len(some) / 100

    def extend(self, parts: Mapping[str, Any], grow: bool) -> None:
        super().extend(parts, grow)
        self._drop_one_sided()
        self._drop_long()

    def _drop_one_sided(self) -> None:
        if not (kept := [pair for pair in self.examples["train"] if all(pair)]):
            raise WordlabError("No training pair has text on both sides.")
        self._keep(kept, "one_sided", "have an empty side")

    def _drop_long(self) -> None:
        fits = [max(map(len, pair)) <= self.max_length for pair in self.ids("train")]
        if not any(fits):
            raise WordlabError(f"Every training pair is longer than data.max_length={self.max_length}.")
        kept = list(compress(self.examples["train"], fits))
        self._keep(kept, "too_long", f"are longer than data.max_length={self.max_length}")
        self._ids["train"] = list(compress(self._ids["train"], fits))
        for lexicon, side in zip((self.source, self.target), zip(*self._ids["train"], strict=True), strict=True):
            lexicon.longest = max(lexicon.longest, *map(len, side))

    def _keep(self, kept: list[Pair], name: str, reason: str) -> None:
        given = len(self.examples["train"])
        self.examples["train"], self.left_out[name] = kept, given - len(kept)
        if len(kept) < given:
            log.warning("Left out of training: %d of %d pairs, which %s.", given - len(kept), given, reason)

    def _learn(self, texts: Sequence[str]) -> Lexicon:
        if self.tokenizer == "subwords":
            return Subwords.learn(texts, self.max_vocab, self.lowercase)
        return Words.learn(texts, Tokenizer(self.tokenizer, self.lowercase), self.min_count or 2, self.max_vocab)

    def ids(self, split: Split) -> list[tuple[list[int], list[int]]]:
        """The source and target ids of each pair. Only training leaves any pair out."""
        if split not in self._ids:
            sources, targets = zip(*self.examples[split], strict=True)
            self._ids[split] = list(zip(self.source.encode(sources), self.target.encode(targets), strict=True))
        return self._ids[split]

    def batches(self, split: Split) -> Batches | None:
        if split not in self.examples:
            return None
        lengths = np.array([max(map(len, pair)) + 1 for pair in self.ids(split)])
        collate = partial(self._collate, split)
        if split != "train":
            return Batches(lambda _: batches_by_length(lengths, SCORING_TOKENS), collate)
        # Batches hold equal numbers of tokens, and so about `batch_size` pairs on average.
        batch_size = self.batch_size or min(max(0.4 * len(lengths) ** 0.5, 16), 256)
        return Batches(partial(batches_by_length, lengths, round(batch_size * lengths.mean())), collate)

    def _collate(self, split: Split, numbers: NDArray[np.int64]) -> PairBatch:
        sources, targets = zip(*(self._ids[split][number] for number in numbers), strict=True)
        texts = [self.examples[split][number][0] for number in numbers]
        return PairBatch(numbers.tolist(), texts, *pad(sources), *pad(targets))
