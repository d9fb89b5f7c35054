"""Word pairs that people have rated, alone or in context, and how well word vectors agree with them."""

import csv
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.errors import WordlabError
from wordlab.text.files import format_suffix, read_lines
from wordlab.text.records import find_dialect
from wordlab.vectors.senses import SenseVectors
from wordlab.vectors.vectors import Vectors, unit

_IN_CONTEXT = re.compile(r"(.*)<b>.*</b>(.*)")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class Pair(NamedTuple):
    words: tuple[str, str]
    rating: float
    contexts: list[tuple[str, ...]]  # for each word, the text before and after it; empty if there is none


def read_ratings(path: Path, encoding: str = "utf-8") -> list[Pair]:
    """Rows of two words and then a rating, which is the first number after them; or the layout of SCWS.

    Columns are parted by tabs, commas, semicolons or spaces. Titles and a header above the first pair,
    and lines that begin with "# ", are passed over.
    """
    numbered = enumerate(read_lines(path, encoding), start=1)
    lines = {number: line for number, line in numbered if line.strip(" \t,;") and not line.startswith("# ")}
    dialect = find_dialect(list(lines.values())[:200], format_suffix(path))
    delimited = [[cell.strip() for cell in next(csv.reader([line], **dialect))] for line in lines.values()]
    readings = [
        [_pair_in_context(cells) for cells in delimited],
        _plain_pairs(delimited),
        _plain_pairs([line.split() for line in lines.values()]),
    ]
    reading = readings[0] if any(readings[0]) else min(readings[1:], key=lambda pairs: pairs.count(None))
    pairs: list[Pair] = []
    headers = 0
    for number, cells, pair in zip(lines, delimited, reading, strict=True):
        headers += not pair and sum(map(bool, cells)) > 1 and len(cells) > 2
        if pair:
            pairs.append(pair)
        elif pairs or headers > 1:
            raise WordlabError(f"{path}, line {number}: expected two words and a rating.")
    if len(pairs) < 2:
        raise WordlabError(f"{path} is not a file of ratings: its lines are not two words and a number.")
    return pairs


def _plain_pairs(rows: list[list[str]]) -> list[Pair | None]:
    row_numbers = 2 * sum(len(cells) > 3 and (cells[0].isdecimal() or not cells[0]) for cells in rows) > len(rows)
    return [_pair(cells[row_numbers:]) for cells in rows]


def _pair(cells: list[str]) -> Pair | None:
    # The rating comes next, or after one column such as SimLex's part of speech.
    at = next((at for at in (2, 3) if at < len(cells) and _NUMBER.fullmatch(cells[at])), None)
    if at is None or not all(cells[:at]):
        return None
    return Pair((cells[0], cells[1]), float(cells[at].replace(",", ".")), [])


def _pair_in_context(cells: list[str]) -> Pair | None:
    contexts = [match.groups() for cell in cells[5:7] if (match := _IN_CONTEXT.fullmatch(cell))]
    pair = _pair([cells[1], cells[3], *cells[7:8]]) if len(contexts) == 2 else None
    return pair and pair._replace(contexts=contexts)


def score_ratings(vectors: Vectors, pairs: list[Pair]) -> dict[str, float | None]:
    """Spearman's rho on the pairs whose words both have vectors, and their share. Case is ignored if need be."""
    words = list({word for pair in pairs for word in pair.words})
    matrix, found = vectors.lookup(words)
    units = {word: vector for word, vector, known in zip(words, unit(matrix), found, strict=True) if known}
    known = [pair for pair in pairs if all(word in units for word in pair.words)]
    guesses = {"spearman": [units[pair.words[0]] @ units[pair.words[1]] for pair in known]}
    if isinstance(vectors, SenseVectors) and known and all(pair.contexts for pair in known):
        by_sense = np.array([_compare_senses(vectors, pair) for pair in known])
        guesses |= dict(zip(("avgsim", "avgsimc", "maxsimc"), by_sense.T, strict=True))
    ratings = [pair.rating for pair in known]
    return {name: spearman(guess, ratings) for name, guess in guesses.items()} | {"coverage": len(known) / len(pairs)}


def _compare_senses(vectors: SenseVectors, pair: Pair) -> tuple[float, ...]:
    """The cosines between two words' senses: their mean, their mean weighted by context, and the likeliest one."""
    (first, first_chances), (second, second_chances) = (
        vectors.weigh(word if word in vectors else word.lower(), *map(vectors.vocab.tokenizer, context))
        for word, context in zip(pair.words, pair.contexts, strict=True)
    )
    cosines = unit(first) @ unit(second).T
    likeliest = cosines[first_chances.argmax(), second_chances.argmax()]
    return cosines.mean(), float(first_chances @ cosines @ second_chances), likeliest


def spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    """None if either side is constant. scipy.stats would take longer to import than all the scoring does."""
    one, other = _centred_ranks(first), _centred_ranks(second)
    spread = math.sqrt((one @ one) * (other @ other))
    return float(one @ other / spread) if spread else None


def _centred_ranks(values: ArrayLike) -> NDArray[np.float64]:
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[places] - len(places) / 2
