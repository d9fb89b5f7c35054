"""Analogy questions, as files hold them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.delimited import note_title, split_lines
from wordlab.text.files import read_short_lines

Questions = dict[str, list[list[str]]]
"""Section name -> questions. A question is four words: a is to b as c is to d."""

_SECTION = re.compile(r'\s*"?:\s*(.*?)[\s,;"]*')  # a spreadsheet pads it with empty cells
_COLUMN_NAME = re.compile(r"(w|word)?[ _]?[a-d]|(w|word|wort|mot)[ _]?[1-4]|answer|expected|target", re.IGNORECASE)


def read_questions(path: str | Path, encoding: str = "utf-8") -> Questions:
    """Reads Google's layout: a line ": name" opens a section, and every other line holds four words.

    Spaces, tabs, semicolons or commas part them. Titles may stand above, and a header such as a, b, c, d.
    """
    return parse_questions(read_short_lines(path, encoding), str(path))


def parse_questions(lines: Iterable[str], source: str) -> Questions:
    rows, sections, section = {}, {}, None
    for number, line in enumerate(lines, start=1):
        if ":" in line and (opening := _SECTION.fullmatch(line)):
            section = unicodedata.normalize("NFC", opening[1])
        else:
            rows[number], sections[number] = line, section
    questions: Questions = defaultdict(list)
    titles, order = [], [0, 1, 2, 3]
    for number, words in split_lines(source, rows, width=4):
        fits = len(words) == 4 and all(words)
        leading = not questions and sections[number] is None
        if leading and not fits:
            titles.append(number)
        elif leading and all(map(_COLUMN_NAME.fullmatch, words)):
            order = [at for _, at in sorted((name[-1].lower(), at) for at, name in enumerate(words))]
        elif fits:
            questions[sections[number] or "all"].append([words[at].replace(" ", "_") for at in order])
        else:
            count = sum(map(bool, words))
            raise WordlabError(f"{source}, line {number}: an analogy question has 4 words, not {count}.")
    if not questions:
        raise WordlabError(f"{source} holds no analogy questions: lines of four words.")
    for number in titles:
        note_title(source, number, rows[number])
    return dict(questions)
