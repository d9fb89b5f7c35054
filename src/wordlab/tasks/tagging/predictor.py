"""Tagging text with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import torch

from wordlab.data.lengths import batches_by_length, unflatten
from wordlab.errors import WordlabError
from wordlab.tasks.tagging.tokens import Sentences, Tokens
from wordlab.text.batching import answer_each
from wordlab.text.tags import find_spans
from wordlab.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from wordlab.tasks.tagging.model import Tagger

SCORING_TOKENS = 4096
"""Tokens in a batch that is only being tagged."""
STRETCH, MARGIN = 384, 64
"""A sentence that is longer than a batch is tagged in stretches, each read with a margin on both sides."""


@dataclass
class Entity:
    """`text` is `line[start:end]` of the line that it was found in."""

    text: str
    type: str
    start: int
    end: int


@dataclass
class TaggedText:
    """One text's tokens, their tags (IOB2 for entities) and character offsets, and its entities."""

    tokens: list[str]
    tags: list[str]
    offsets: list[tuple[int, int]]
    entities: list[Entity]


class TagPredictor:
    """What `wordlab.load` returns for a tagger."""

    def __init__(self, model: "Tagger") -> None:
        self.model = model.eval()

    @overload
    def tag(self, texts: str, pretokenized: bool = False) -> TaggedText: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, texts: Iterator[str], pretokenized: bool = False) -> Iterator[TaggedText]: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, texts: Iterable[str], pretokenized: bool = False) -> list[TaggedText]: ...
    def tag(self, texts: str | Iterable[str], pretokenized: bool = False) -> Any:
        """Tags a text, or each of many. An iterator is answered lazily. `pretokenized` splits at white space only."""
        return answer_each(texts, lambda batch: self._tag(batch, pretokenized))

    def _tag(self, texts: list[str], pretokenized: bool) -> list[TaggedText]:
        tokenizer = Tokenizer("whitespace") if pretokenized else self.model.embedding.vocab.tokenizer
        offsets = list(map(tokenizer.spans, texts))
        tokens = [[text[start:end] for start, end in spans] for text, spans in zip(texts, offsets, strict=True)]
        return [
            TaggedText(words, tags, spans, self._entities(text, tags, spans))
            for text, words, tags, spans in zip(texts, tokens, self.tag_tokens(tokens), offsets, strict=True)
        ]

    def tag_tokens(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """The tags of sentences that are lists of tokens."""
        if any(isinstance(sentence, str) for sentence in sentences):
            raise WordlabError("tag_tokens takes lists of tokens, as in [['New', 'York']]. For text, use tag.")
        if max(map(len, sentences), default=0) <= SCORING_TOKENS:
            return self._decode(sentences)
        short = iter(self._decode([tokens for tokens in sentences if len(tokens) <= SCORING_TOKENS]))
        return [next(short) if len(tokens) <= SCORING_TOKENS else self._decode_long(tokens) for tokens in sentences]

    def _decode_long(self, tokens: Sequence[str]) -> list[str]:
        starts = range(0, len(tokens), STRETCH)
        stretches = self._decode([tokens[max(start - MARGIN, 0) : start + STRETCH + MARGIN] for start in starts])
        tags = stretches[0][:STRETCH]
        for found in stretches[1:]:
            first, *rest = found[MARGIN : MARGIN + STRETCH]
            if self.model.tags.entities and first.startswith("I-") and first[2:] != tags[-1][2:]:
                first = f"B-{first[2:]}"  # The stretch before saw no such entity.
            tags += [first, *rest]
        return tags

    @torch.inference_mode()
    def _decode(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        encoded = Sentences(sentences, self.model.embedding)
        device = self.model.device
        vectors = self.model.embedding(Tokens(*(table.to(device) for table in encoded.types)))
        classes = np.empty(encoded.lengths.sum(), np.int64)
        for rows in batches_by_length(encoded.lengths, SCORING_TOKENS):
            lengths = torch.as_tensor(encoded.lengths[rows], device=device)
            classes[encoded.positions(rows)] = self.model.decode(encoded.pick(vectors, rows), lengths).cpu().numpy()
        return unflatten(np.array(self.model.tags.names, object)[classes], encoded.lengths)

    def _entities(self, text: str, tags: list[str], offsets: list[tuple[int, int]]) -> list[Entity]:
        entities = []
        for first, after, kind in find_spans(tags) if self.model.tags.entities else ():
            start, end = offsets[first][0], offsets[after - 1][1]
            entities.append(Entity(text[start:end], kind, start, end))
        return entities
