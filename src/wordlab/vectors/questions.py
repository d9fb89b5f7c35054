"""Analogy questions, as files hold them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.delimited import note_title, split_lines
from wordlab.text.files import read_lines

Questions = dict[str, list[list[str]]]
"""Section name -> questions. A question is four words: a is to b as c is to d."""

_SECTION = re.compile(r'\s*"?:\s*(.*?)[\s,;"]*')  # a spreadsheet pads it with empty cells
_COLUMN_NAME = re.compile(r"(w|word)?[ _]?[a-d]|(w|word)[ _]?[1-4]|answer|expected|target", re.IGNORECASE)


def read_questions(path: str | Path, encoding: str = "utf-8") -> Questions:
    """Reads Google's layout: a line ": name" opens a section, and every other line holds four words.

    Spaces, tabs, semicolons or commas part them. Titles and a header above all these are passed over.
    """
    return parse_questions(read_lines(path, encoding), str(path))


def parse_questions(lines: Iterable[str], source: str) -> Questions:
    rows, sections, section = {}, {}, None
    for number, line in enumerate(lines, start=1):
        if ":" in line and (opening := _SECTION.fullmatch(line)):
            section = unicodedata.normalize("NFC", opening[1])
        else:
            rows[number], sections[number] = line, section
    questions: Questions = defaultdict(list)
    titles = []
    for number, words in split_lines(source, rows, width=4):
        fits = len(words) == 4 and all(words)
        if not questions and sections[number] is None and (not fits or all(map(_COLUMN_NAME.fullmatch, words))):
            titles.append(number)
        elif fits:
            questions[sections[number] or "all"].append([word.replace(" ", "_") for word in words])
        else:
            count = sum(map(bool, words))
            raise WordlabError(f"{source}, line {number}: an analogy question has 4 words, not {count}.")
    if not questions:
        raise WordlabError(f"{source} holds no analogy questions: lines of four words.")
    for number in titles:
        note_title(source, number, rows[number])
    return dict(questions)
