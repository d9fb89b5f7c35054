"""Splitting text into words."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

TokenizerKind = Literal["unicode", "whitespace"]
JOINER = "_"

# Scripts that are written without spaces are split into characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_PATTERNS = {
    "whitespace": r"[^\s\x1c-\x1f]+",  # what str.split() keeps
    "unicode": rf"""
        (?<=\w)['’][sS]\b                          # the 's of "Anna's", so that the name stands alone
      | {_LETTER}+ (?: (?: [-\xad] | ['’](?![sS]\b) | (?<=\d)[.,](?=\d) ) {_LETTER}+ )*  # well-known don't 3.14
      | <unk>                                      # the unknown word of prepared corpora
      | (?![\s\x1c-\x1f\p{{Cf}}])\X                # any other visible character, with its marks
    """,
}


@cache
def _pattern(kind: str) -> Any:
    import regex

    return regex.compile(_PATTERNS[kind], regex.VERSION1 | regex.VERBOSE)


@dataclass(frozen=True)
class Tokenizer:
    """Splits text into tokens in composed Unicode form (NFC). Only a phrase ever spans white space.

    Args:
        kind: "unicode" parts words from punctuation; "whitespace" is for text that is already tokenised.
        lowercase: Whether case is dropped.
        phrases: For each pass, the pairs of tokens that it joins, such as "new york" for new_york.
    """

    kind: TokenizerKind = "unicode"
    lowercase: bool = False
    phrases: Sequence[Sequence[str]] = ()

    def __call__(self, text: str) -> list[str]:
        tokens = self._split(self.normalise(text))
        for pairs in self._passes:
            tokens = _joined(tokens, pairs)
        return tokens

    @cached_property
    def _passes(self) -> list[set[str]]:
        return list(map(set, self.phrases))

    def _split(self, text: str) -> list[str]:
        if self.kind == "whitespace":
            return text.split()
        tokens: list[str] = []
        for piece in text.split():
            # Most pieces are plain words, and the pattern takes longer to start than to match them.
            plain = piece.isascii() and (piece.isalnum() or len(piece) == 1)
            tokens += [piece] if plain else _pattern(self.kind).findall(piece)
        return tokens

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each token in `text` as it was given. Phrases are not joined."""
        return [match.span() for match in _pattern(self.kind).finditer(text)]

    def normalise(self, text: str) -> str:
        """Text in the form that the vocabulary holds, without splitting it."""
        text = unicodedata.normalize("NFC", text.lower() if self.lowercase else text)
        return text.replace("’", "'").replace("\xad", "") if self.kind == "unicode" else text


def _joined(tokens: list[str], pairs: set[str]) -> list[str]:
    joined: list[str] = []
    free = False  # whether the last token can still begin a phrase
    for token in tokens:
        if free and f"{joined[-1]} {token}" in pairs:
            joined[-1], free = joined[-1] + JOINER + token, False
        else:
            joined.append(token)
            free = True
    return joined
