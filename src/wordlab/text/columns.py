"""Tagged sentences in CoNLL's layout: a token on each line, and a blank line after each sentence."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, groupby, islice
from operator import itemgetter
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES, HEAD, HEADER_WITHIN, find_dialect, note_title, split_line
from wordlab.text.files import format_suffix, read_short_lines
from wordlab.text.tables import Column, Table, Wanted, names_found
from wordlab.text.tags import OUTSIDE, marks_spans, split_tag

log = logging.getLogger(__name__)

TOKEN_NAMES = ["tokens", "token", "words", "word", "form", "text"]
TAG_NAMES = ["ner_tags", "ner", "tags", "tag", "labels", "label", "upos", "pos_tags", "pos"]
CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
LONGEST_UNBROKEN = 5000

# "# sent_id = 1" is a comment. "#Paris B-LOC" and "# O" are tokens.
_COMMENT = re.compile(r"#\s*[\w. -]+ =( |$)|# *new(doc|par)\b|# +[^\s]+ +[^\t]*\t")
# A quote is a token like any other, unless a spreadsheet has quoted every cell, or one that it had reason to.
_QUOTED = re.compile(r'^"[^\t]+"(\t"[^\t]+")+$|(?<![^\t])"([^"\t,;]*(""|[,;]))+[^"\t,;]*"(?![^\t])')
_SENTENCE_COLUMN = re.compile(r"sent(ence)?[ _]?(#|id|idx|no|num|number)?", re.IGNORECASE)
_CONLLU_ID = re.compile(r"\d+([-.]\d+)?")


@dataclass
class _Rows:
    """A file's rows, each with its line number and the number of its sentence."""

    path: str | Path
    rows: list[tuple[str, ...]]  # The garbage collector skips tuples, which halves the reading time.
    lines: list[int]
    sentences: list[int]

    def keep(self, wanted: Sequence[bool]) -> None:
        self.rows = list(compress(self.rows, wanted))
        self.lines = list(compress(self.lines, wanted))
        self.sentences = list(compress(self.sentences, wanted))

    def column(self, index: int) -> list[str]:
        return list(map(itemgetter(index), self.rows))


def tokens_and_tags(text: Column, label: Column) -> list[Wanted]:
    return [Wanted("data.text", text, TOKEN_NAMES), Wanted("data.label", label, TAG_NAMES)]


def read_columns(
    path: str | Path, encoding: str = "utf-8", text: Column = None, label: Column = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each sentence's place in the file, its tokens, and its tags as they are written.

    Args:
        path: A file of columns split by tabs, spaces, semicolons or commas, or a CoNLL-U file.
        encoding: Its encoding, if it has no byte order mark.
        text: The column of tokens, by name or by number from 1. Found if None.
        label: The column of tags, likewise.
    """
    wanted = tokens_and_tags(text, label)
    table = _read_rows(path, encoding)
    names = _take_header(table, wanted)
    _drop_free_comments(table)
    if not table.rows:
        return
    if not names and len(table.rows[0]) == len(CONLLU) and all(map(_CONLLU_ID.fullmatch, table.column(0))):
        # "1-2" and "1.1" are contractions and elided words, which the words' own lines already cover.
        table.keep([row[0].isdigit() for row in table.rows])
        names = CONLLU
    names = names[: len(table.rows[0])]
    tokens, tags = map(table.column, _choose_columns(table, names, wanted))
    start = 0
    for _, members in groupby(_sentence_keys(table, names)):
        end = start + len(list(members))
        yield f"{path}, the sentence at line {table.lines[start]}", tokens[start:end], tags[start:end]
        start = end


def _sentence_keys(table: _Rows, names: list[str]) -> Sequence[object]:
    """For each row, something that changes where a sentence starts: with a sentence column, or else at a blank line."""
    for index, name in enumerate(names):
        if _SENTENCE_COLUMN.fullmatch(name):
            filled_down: Iterator[str] = accumulate(table.column(index), lambda above, cell: cell or above)
            return list(filled_down)
    if len(table.rows) > LONGEST_UNBROKEN and table.sentences[0] == table.sentences[-1]:
        raise WordlabError(
            f"{table.path} has {len(table.rows):,} tokens and no sentence break. Put a blank line after each "
            "sentence, or name a column of sentence numbers `sentence_id` in a header."
        )
    return table.sentences


def _read_rows(path: str | Path, encoding: str) -> _Rows:
    table = _Rows(path, [], [], [])
    lines = list(read_short_lines(path, encoding))
    suffix, head = format_suffix(path), list(islice(filter(str.strip, lines), HEAD))
    spaced = suffix not in DELIMITED_SUFFIXES and 2 * sum(len(line.split()) > 1 for line in head) > len(head)
    if not spaced and (dialect := find_dialect(head, suffix))["delimiter"] != "\t":
        rows = (split_line(path, number, line.replace("\t", " "), dialect) for number, line in enumerate(lines, 1))
        lines = list(map("\t".join, rows))
    sentence, in_sentence = 0, False
    for number, raw in enumerate(lines, start=1):
        line = raw.rstrip().lstrip(" ")
        if not line or line.startswith("-DOCSTART-"):
            sentence, in_sentence = sentence + 1, False
        elif in_sentence or line[0] != "#" or not _COMMENT.match(line):
            table.rows.append(tuple(_cells(line)))
            table.lines.append(number)
            table.sentences.append(sentence)
            in_sentence = line[0] != "#" or in_sentence
    return table


def _cells(line: str) -> list[str]:
    """Only tabs and plain spaces part columns: a token may hold a no-break space."""
    if "\t" not in line:
        return [cell for cell in line.split(" ") if cell]
    cells = next(csv.reader([line], delimiter="\t")) if '"' in line and _QUOTED.search(line) else line.split("\t")
    return [cell.strip(" ") for cell in cells] if " " in line else cells


def _drop_free_comments(table: _Rows) -> None:
    """Drops the lines that start with # and do not fit the others, and refuses any other misfit."""
    plain = [row for row in table.rows if not row[0].startswith("#")] or table.rows
    widths = list(map(len, plain))
    width = max(set(widths), key=widths.count, default=0)
    if width == 1:
        raise WordlabError(f"{table.path} has one column. Expected a token and its tag on each line.")
    tags = set(map(itemgetter(-1), plain))
    wanted = [True] * len(table.rows)
    for index, row in enumerate(table.rows):
        if len(row) == width and (row[0] != "#" or row[-1] in tags):
            continue
        leads = index == 0 or table.sentences[index - 1] != table.sentences[index] or not wanted[index - 1]
        if leads and row[0].startswith("#") and (len(row) != width or not _is_tag(row[-1])):
            wanted[index] = False
        elif len(row) != width:
            raise WordlabError(
                f"{table.path}, line {table.lines[index]}: expected {width} columns, found {len(row)}. "
                "Each line holds a token and its tags; part them with tabs if a token holds a space."
            )
    if not all(wanted):
        table.keep(wanted)


def _is_tag(cell: str) -> bool:
    return cell == "#" or bool(split_tag(cell)[0])


def _take_header(table: _Rows, wanted: Sequence[Wanted]) -> list[str]:
    """Removes a row that names the columns of tokens and tags, with any title above it, and returns it."""
    for index, row in enumerate(table.rows[:HEADER_WITHIN]):
        if names_found(wanted, row):
            for line, title in zip(table.lines[:index], table.rows, strict=False):
                note_title(table.path, line, " ".join(title))
            table.keep([at > index and other != row for at, other in enumerate(table.rows)])
            return list(row)
    return []


def _choose_columns(table: _Rows, names: list[str], wanted: Sequence[Wanted]) -> list[int]:
    """By settings and names, or else by what the columns hold."""
    top = Table(table.path, names, table.rows[0], rows=[])
    token, tag = top.find(wanted)
    if token is not None and tag is not None:
        return top.settle(wanted)
    free = [index for index in range(len(table.rows[0])) if index not in (token, tag)]
    values = {index: set(table.column(index)) for index in free}
    if len(table.rows[0]) > 2:
        free = [i for i in free if not values[i] <= {"_", "-", ""} and not _is_numbering(table, i)]
    with_spans = [index for index in free if values[index] == {OUTSIDE} or marks_spans(values[index])]
    if token is None:
        token = next((index for index in free if index not in with_spans), free[0] if free else None)
    if tag is None:
        others = [index for index in free if index != token]
        candidates = [index for index in others if index in with_spans] or others
        # Beside a column of entities, as in CoNLL-2003, noun phrases are an input and not the answer.
        candidates = [i for i in candidates if not values[i] & {"B-NP", "I-NP"}] or candidates
        tag = candidates[0] if len(candidates) == 1 else None
    columns = top.settle(wanted, [token, tag])
    if len(table.rows[0]) > 2:
        log.info("%s: tokens from %s, tags from %s.", table.path, *map(top.name, columns))
    return columns


def _is_numbering(table: _Rows, index: int) -> bool:
    """Whether a column only numbers the tokens, or their sentences."""
    return all(row[index].isdecimal() for row in table.rows)
