"""Faults that the user can mend, and showing their text safely."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text without the codes that a terminal would act on. Tabs and line ends stay."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


class WordlabError(Exception):
    """A fault in a command, a setting or a file. The command line shows it without a traceback."""

    def __str__(self) -> str:
        return printable(Exception.__str__(self))  # it may quote a file


class Interrupted(BaseException):
    """A run or a sweep has stopped for a signal. Like KeyboardInterrupt, it passes `except Exception`."""

    def __init__(self, signal: int, resume: str | None = None) -> None:
        super().__init__(signal)
        self.signal = signal
        self.resume = resume

    def __str__(self) -> str:
        return f"Interrupted. To go on: {self.resume}" if self.resume else "Interrupted."


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a mistyped word to the nearest choice, or else lists the choices."""
    choices = sorted(choices)
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]}?"
    return f"Choose from: {', '.join(choices)}."
