"""Splitting a line into sentences. Where a full stop is in doubt, the line stays whole."""

import re

_CLOSERS = "\"'”’“«»)」』"
_END = re.compile(rf"[.!?…।؟]+(?: ?»|[{_CLOSERS}])* |[。！？]+[{_CLOSERS}]* ?")
# Ordinals, initials, "z.B", words without vowels such as "Dr" and "bzw", and some titles.
_ABBREVIATION = re.compile(r"\d+|\w|.*\..*|[B-DF-HJ-NP-TV-XZ]?[b-df-hj-np-tv-xz]+|Prof|Mme|Mlle|Sra|Rev|Gen|ca")


def split_sentences(text: str) -> list[str]:
    """The sentences of a text whose spaces are single."""
    sentences, start = [], 0
    for end in _END.finditer(text):
        following = text[end.end() : end.end() + 1]
        word = text[max(start, end.start() - 20) : end.start()].rpartition(" ")[2].lstrip("(\"'„“")
        if following and not following.islower() and not (end[0] == ". " and _ABBREVIATION.fullmatch(word)):
            sentences.append(text[start : end.end()].strip())
            start = end.end()
    return [*sentences, text[start:]]
