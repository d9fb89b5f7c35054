"""Tagged sentences in CoNLL's layout: a token on each line, and a blank line after each sentence."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, groupby, islice
from operator import itemgetter
from pathlib import Path
from statistics import mode

from wordlab.errors import WordlabError
from wordlab.text.delimited import DELIMITED_SUFFIXES, HEAD, filled, find_dialect, find_header, note_title, split_line
from wordlab.text.files import format_suffix, read_short_lines
from wordlab.text.tables import Column, Table, Wanted, fold, header_or_example, names_found
from wordlab.text.tags import OUTSIDE, marks_spans, split_tag

log = logging.getLogger(__name__)

TOKEN_NAMES = ["tokens", "token", "words", "word", "form", "text"]
TAG_NAMES = ["ner_tags", "ner", "entity", "tags", "tag", "labels", "label", "upos", "pos_tags", "pos"]
CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
LONGEST_UNBROKEN = 5000

# "# sent_id = 1" is a comment. "#Paris B-LOC" and "# O" are tokens.
_COMMENT = re.compile(r"#\s*[\w. -]+ =( |$)|# *new(doc|par)\b|# +[^\s]+ +[^\t]*\t")
# A quote is a token like any other, unless a spreadsheet has put it there.
_QUOTED = re.compile(
    r"""(?<![^\t]) (
        "[^\t]+" \t "[^\t]+"                    # two cells in a row: all text is quoted
      | " ( [^"\t,;]* (""|[,;]) )+ [^"\t,;]* "  # one cell that had a reason
    ) (?![^\t])""",
    re.VERBOSE,
)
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
    width = len(names) or _usual_width(table)
    _drop_free_comments(table, width)
    _fit_rows(table, width)
    if not table.rows:
        return
    if not names and len(table.rows[0]) == len(CONLLU) and all(map(_CONLLU_ID.fullmatch, table.column(0))):
        # "1-2" and "1.1" are contractions and elided words, which the words' own lines already cover.
        table.keep([row[0].isdigit() for row in table.rows])
        names = CONLLU
    columns = _choose_columns(table, names, wanted)
    tokens, tags = map(table.column, columns)
    if not names and label is None and _may_be_header(tokens, tags):
        raise header_or_example(f"{path}, line {table.lines[0]}", tags[0], f"set data.label={columns[1] + 1}")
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
    if table.sentences[0] == table.sentences[-1] and (len(table.rows) > LONGEST_UNBROKEN or _numbers_sentences(table)):
        raise WordlabError(
            f"{table.path} has {len(table.rows):,} tokens and no sentence break. Put a blank line after each "
            "sentence, or name a column of sentence numbers `sentence_id` in a header."
        )
    return table.sentences


def _numbers_sentences(table: _Rows) -> bool:
    """Whether a first column of numbers, beside tokens and tags, repeats them or starts again."""
    return len(table.rows[0]) > 2 and _is_numbering(table, 0) and 1 < len(set(table.column(0))) < len(table.rows)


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
            # Empty cells at the end of a line stay: a column of notes is mostly empty.
            table.rows.append(tuple(_cells(raw.lstrip(" ") if "\t" in line else line)))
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


def _usual_width(table: _Rows) -> int:
    head = [row for row in table.rows[:HEAD] if not row[0].startswith("#")] or table.rows[:HEAD]
    return min(mode(map(len, head)), max(map(filled, head))) if head else 0


def _drop_free_comments(table: _Rows, width: int) -> None:
    """Drops lines such as "# a note" and "#id=7" that stand before a sentence and are no token with its tag."""
    tags = {row[-1] for row in table.rows if row[0] != "#"}
    wanted = [True] * len(table.rows)
    for index, row in enumerate(table.rows):
        if row[0] == "#":
            is_token = len(row) == width and (row[-1] in tags or _is_tag(row[-1]))
        else:
            is_token = len(row) == width or not (row[0].startswith("#") and "=" in row[0])
        if not is_token:
            after_a_token = index > 0 and wanted[index - 1] and table.sentences[index - 1] == table.sentences[index]
            wanted[index] = after_a_token
    if not all(wanted):
        table.keep(wanted)


def _fit_rows(table: _Rows, width: int) -> None:
    """Cuts off empty cells beyond the last column, and refuses any other misfit."""
    if width == 1:
        raise WordlabError(f"{table.path} has one column. Expected a token and its tag on each line.")
    for index, row in enumerate(table.rows):
        if len(row) != width:
            if len(row) < width or filled(row) > width:
                raise WordlabError(
                    f"{table.path}, line {table.lines[index]}: expected {width} columns, found {filled(row)}. "
                    "Each line holds a token and its tags; part them with tabs if a token holds a space."
                )
            table.rows[index] = row[:width]


def _is_tag(cell: str) -> bool:
    return cell == "#" or cell.isupper() or bool(split_tag(cell)[0])


def _take_header(table: _Rows, wanted: Sequence[Wanted]) -> list[str]:
    """Removes a row that names the columns of tokens and tags, with any title above it, and returns it."""
    top = list(islice(zip(table.lines, table.rows, strict=True), HEAD))
    if (index := find_header(table.path, top, partial(names_found, wanted))) is None:
        return []
    for line, title in top[:index]:
        note_title(table.path, line, " ".join(title))
    header = table.rows[index]
    table.keep([at > index and row != header for at, row in enumerate(table.rows)])
    return list(header[: filled(header)])


def _may_be_header(tokens: list[str], tags: list[str]) -> bool:
    """Whether the first tag is like no other, in a file that is long or regular enough for that to be odd."""
    if tags.count(tags[0]) > 1 or split_tag(tags[0])[0] or not tags[0].strip("-0123456789"):
        return False
    return len(tags) > HEAD or marks_spans(tags[1:]) or fold(tokens[0]) in TOKEN_NAMES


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
        if token is not None and any(len(values[index]) > 2 * len(values[token]) + 2 for index in free):
            token = None  # Tokens vary more than tags and the names of documents do.
    if tag is None and token is not None:
        others = [index for index in free if index != token]
        # Bare B and I may have their types in another column, as spaCy's do.
        candidates = [i for i in others if i in with_spans and not values[i] & {"B", "I"}] or others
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
