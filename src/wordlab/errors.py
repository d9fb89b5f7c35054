"""Faults that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class WordlabError(Exception):
    """A fault in a command, a setting or a file. The command line shows it without a traceback."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a mistyped word to the nearest choice, or else lists the choices."""
    choices = sorted(choices)
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(choices)}."
