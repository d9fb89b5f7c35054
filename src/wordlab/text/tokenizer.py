"""Splitting text into words."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

TokenizerKind = Literal["unicode", "whitespace"]

# Scripts that are written without spaces are split into characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_PATTERNS = {
    "whitespace": r"[^\s\x1c-\x1f]+",  # what str.split() keeps
    "unicode": rf"""
        (?<=\w)['’][sS]\b                          # the 's of "Anna's", so that the name stands alone
      | {_LETTER}+ (?: (?: [-\xad] | ['’](?![sS]\b) | (?<=\d)[.,](?=\d) ) {_LETTER}+ )*  # well-known don't 3.14
      | (?![\s\x1c-\x1f\p{{Cf}}])\X                # any other visible character, with its marks
    """,
}


@cache
def _finder(kind: str) -> Callable[[str], Any]:
    import regex

    return regex.compile(_PATTERNS[kind], regex.VERSION1 | regex.VERBOSE).finditer


@dataclass(frozen=True)
class Tokenizer:
    """Splits text into tokens in composed Unicode form (NFC). No token ever spans white space.

    Args:
        kind: "unicode" parts words from punctuation; "whitespace" is for text that is already tokenised.
        lowercase: Whether case is dropped.
    """

    kind: TokenizerKind = "unicode"
    lowercase: bool = False

    def __call__(self, text: str) -> list[str]:
        text = self.normalise(text)
        if self.kind == "whitespace":
            return text.split()
        if text.isascii() and text.isalnum():
            return [text]
        return [match[0] for match in _finder(self.kind)(text)]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each token in `text` as it was given."""
        return [match.span() for match in _finder(self.kind)(text)]

    def normalise(self, text: str) -> str:
        """Text in the form that the vocabulary holds, without splitting it."""
        text = unicodedata.normalize("NFC", text.lower() if self.lowercase else text)
        return text.replace("’", "'").replace("\xad", "") if self.kind == "unicode" else text
