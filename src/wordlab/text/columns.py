"""Tagged sentences in CoNLL's layout: a token on each line, and a blank line after each sentence."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.text.delimited import HEAD
from wordlab.text.tables import Column, Table, Wanted, fold, header_or_example
from wordlab.text.tags import OUTSIDE, marks_spans, split_tag
from wordlab.text.token_rows import TokenRows, read_token_rows

log = logging.getLogger(__name__)

TOKEN_NAMES = ["tokens", "token", "words", "word", "form", "text"]
TAG_NAMES = ["ner_tags", "ner", "entity", "tags", "tag", "labels", "label", "upos", "pos_tags", "pos"]
CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
LONGEST_UNBROKEN = 5000

_SENTENCE_COLUMN = re.compile(r"sent(ence)?[ _]?(#|id|idx|no|num|number)?", re.IGNORECASE)
_CONLLU_ID = re.compile(r"\d+([-.]\d+)?")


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
    table = read_token_rows(path, encoding, wanted)
    if not table.rows:
        return
    if not table.names and len(table.rows[0]) == len(CONLLU) and all(map(_CONLLU_ID.fullmatch, table.column(0))):
        # "1-2" and "1.1" are contractions and elided words, which the words' own lines already cover.
        table.keep([row[0].isdigit() for row in table.rows])
        table.names = CONLLU
    columns = _choose_columns(table, wanted)
    tokens, tags = map(table.column, columns)
    if not table.names and label is None and _may_be_header(tokens, tags):
        raise header_or_example(f"{path}, line {table.lines[0]}", tags[0], f"set data.label={columns[1] + 1}")
    start = 0
    for _, members in groupby(_sentence_keys(table)):
        end = start + len(list(members))
        yield f"{path}, the sentence at line {table.lines[start]}", tokens[start:end], tags[start:end]
        start = end


def _sentence_keys(table: TokenRows) -> Sequence[object]:
    """For each row, something that changes where a sentence starts: with a sentence column, or else at a blank line."""
    for index, name in enumerate(table.names):
        if _SENTENCE_COLUMN.fullmatch(name):
            filled_down: Iterator[str] = accumulate(table.column(index), lambda above, cell: cell or above)
            return list(filled_down)
    if table.sentences[0] == table.sentences[-1] and (len(table.rows) > LONGEST_UNBROKEN or _numbers_sentences(table)):
        raise WordlabError(
            f"{table.path} has {len(table.rows):,} tokens and no sentence break. Put a blank line after each "
            "sentence, or name a column of sentence numbers `sentence_id` in a header."
        )
    return table.sentences


def _numbers_sentences(table: TokenRows) -> bool:
    """Whether a first column of numbers, beside tokens and tags, repeats them or starts again."""
    values = set(table.column(0))
    return len(table.rows[0]) > 2 and _are_numbers(values) and 1 < len(values) < len(table.rows)


def _may_be_header(tokens: list[str], tags: list[str]) -> bool:
    """Whether the first tag is like no other, in a file that is long or regular enough for that to be odd."""
    if tags.count(tags[0]) > 1 or split_tag(tags[0])[0] or not tags[0].strip("-0123456789"):
        return False
    return len(tags) > HEAD or marks_spans(tags[1:]) or fold(tokens[0]) in TOKEN_NAMES


def _choose_columns(table: TokenRows, wanted: Sequence[Wanted]) -> list[int]:
    """By settings and names, or else by what the columns hold."""
    top = Table(table.path, table.names, table.rows[0], rows=[])
    token, tag = top.find(wanted)
    if token is not None and tag is not None:
        return top.settle(wanted)
    width = len(table.rows[0])
    free = {at: set(table.column(at)) for at in range(width) if at not in (token, tag)}
    if width > 2:
        free = {at: held for at, held in free.items() if not held <= {"_", "-", ""} and not _are_numbers(held)}
    if token is None:
        token = _guess_tokens(free)
    if tag is None and token is not None:
        tag = _guess_tags({at: held for at, held in free.items() if at != token})
    columns = top.settle(wanted, [token, tag])
    if width > 2:
        log.info("%s: tokens from %s, tags from %s.", table.path, *map(top.name, columns))
    return columns


def _guess_tokens(free: dict[int, set[str]]) -> int | None:
    """The first column without entity tags, given the values of each. Tokens vary more than tags and file names do."""
    if not free:
        return None
    first = next((at for at, held in free.items() if not _are_entity_tags(held)), min(free))
    return None if max(map(len, free.values())) > 2 * len(free[first]) + 2 else first


def _guess_tags(free: dict[int, set[str]]) -> int | None:
    """The only column left, or the only one with entity tags."""
    # A bare B or I may have its type in another column, as spaCy's do.
    candidates = [at for at, held in free.items() if _are_entity_tags(held) and not held & {"B", "I"}] or list(free)
    # Beside a column of entities, as in CoNLL-2003, noun phrases are an input and not the answer.
    candidates = [at for at in candidates if not free[at] & {"B-NP", "I-NP"}] or candidates
    return candidates[0] if len(candidates) == 1 else None


def _are_entity_tags(values: set[str]) -> bool:
    return values == {OUTSIDE} or marks_spans(values)


def _are_numbers(values: set[str]) -> bool:
    return all(map(str.isdecimal, values))
