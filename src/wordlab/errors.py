"""Faults that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class WordlabError(Exception):
    """A fault in a command, a setting or a file. The command line shows it without a traceback."""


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
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(choices)}."
