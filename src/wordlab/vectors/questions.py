"""Analogy questions, as files hold them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.files import read_lines

Questions = dict[str, list[list[str]]]
"""Section name -> questions. A question is four words: a is to b as c is to d."""


def read_questions(path: str | Path, encoding: str = "utf-8") -> Questions:
    """Reads Google's layout: a line ": name" opens a section, and every other line holds four words."""
    return parse_questions(read_lines(path, encoding), str(path))


def parse_questions(lines: Iterable[str], source: str) -> Questions:
    questions: Questions = defaultdict(list)
    section = "all"
    for number, line in enumerate(lines, start=1):
        words = line.split()
        if line.lstrip().startswith(":"):
            section = line.strip()[1:].strip()
        elif len(words) == 4:
            questions[section].append(words)
        elif words:
            raise WordlabError(f"{source}, line {number}: an analogy question has 4 words, not {len(words)}.")
    if not questions:
        raise WordlabError(f"{source} holds no analogy questions.")
    return dict(questions)
