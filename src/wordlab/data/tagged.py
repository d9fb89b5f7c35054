"""Sentences with a tag for each token."""

import logging
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wordlab.data.examples import ExampleData
from wordlab.errors import WordlabError
from wordlab.registry import register
from wordlab.sample.tagged import tagged_lines
from wordlab.settings import PositiveInt
from wordlab.storage import cached_text
from wordlab.text.spelling import Spelling
from wordlab.text.tagged import read_tagged
from wordlab.text.tags import OUTSIDE, TagSet
from wordlab.text.tokenizer import Tokenizer, TokenizerKind
from wordlab.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

MAX_TAGS = 2000


@register("tagged")
class TaggedData(ExampleData):
    """Tagged sentences from CoNLL columns, CoNLL-U, JSON Lines, Parquet or Hugging Face.

    Args:
        text: The column of tokens, by name or by number from 1. By default it is found.
        label: The column of tags, likewise. CoNLL-U gives `upos` by default.
        tag_names: What tags that are given as 0, 1, 2... stand for.
        tokenizer: How `wordlab tag` splits raw text. Training data is already split.
        lowercase: Whether words that differ only in case share a vector. Their shapes still differ.
        min_count: Words, shapes and affixes seen fewer times than this share one vector of their kind.
        max_vocab: The most words that get a trained vector.
    """

    def __init__(
        self,
        *,
        text: str | int | None = None,
        label: str | int | None = None,
        tag_names: list[str] | None = None,
        tokenizer: TokenizerKind = "unicode",
        lowercase: bool = True,
        min_count: PositiveInt = 2,
        max_vocab: PositiveInt | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.text, self.label, self.tag_names = text, label, tag_names
        self.tokenizer = Tokenizer(tokenizer, lowercase)
        self.min_count, self.max_vocab = min_count, max_vocab

    def read(self, source: str | Path) -> list[tuple[list[str], list[str]]]:
        return read_tagged(source, self.encoding, self.text, self.label, self.tag_names)

    def sample(self) -> str:
        return cached_text("tagged.conll", tagged_lines(count=600, seed=0))

    def identity(self, given: list[str]) -> Hashable:
        return self.tokenizer.normalise(" ".join(given))

    def make_parts(self, answers: Sequence[list[str]]) -> None:
        self.tags = TagSet.from_tags(tag for tags in answers for tag in tags)
        if not 2 <= len(self.tags) <= MAX_TAGS:
            raise WordlabError(
                f"The training data has {len(self.tags)} kinds of tag ({', '.join(self.tags.kinds[:3])}); a "
                f"tagger takes 2 to {MAX_TAGS}. Is data.label the right column?"
            )
        log.info("Learning %d %s.", len(self.tags.kinds), "entity types" if self.tags.entities else "plain tags")
        tokens = Counter(token for tokens, _ in self.examples["train"] for token in tokens)
        words: Counter[str] = Counter()
        for token, count in tokens.items():
            words[self.tokenizer.normalise(token)] += count
        self.vocab = Vocabulary.from_counts(words, self.tokenizer, self.min_count, self.max_vocab)
        self.spelling = Spelling.from_counts(tokens, self.min_count)

    def prepare(self, parts: Mapping[str, Any] | None = None) -> None:
        super().prepare(parts)
        for split, examples in self.examples.items():
            found = {tag for _, tags in examples for tag in tags} - {OUTSIDE}
            if self.sources[split] and found and found.isdisjoint(self.tags.names):
                raise WordlabError(
                    f"data.{split} has none of the model's tags: it has {min(found)} where the model has "
                    f"{self.tags.names[1]}. Is data.label the right column?"
                )

    def tokens_per_batch(self) -> int:
        """Batches hold equal numbers of tokens, and so `batch_size` sentences on average."""
        sentences = self.examples["train"]
        batch_size = self.batch_size or min(max(len(sentences) // 250, 8), 128)
        return round(batch_size * sum(len(tokens) for tokens, _ in sentences) / len(sentences))
