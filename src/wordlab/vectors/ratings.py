"""Word pairs that people have rated, alone or in context, and how well word vectors agree with them."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordlab.errors import WordlabError
from wordlab.text.delimited import note_title, split_lines
from wordlab.text.files import read_short_lines
from wordlab.text.numbers import is_number, to_number
from wordlab.vectors.senses import SenseVectors
from wordlab.vectors.vectors import Vectors, unit

_IN_CONTEXT = re.compile(r"(.*)<b>.*</b>(.*)")
_USUAL_NAME = re.compile(r"word|score|sim|rating|human", re.IGNORECASE)
_RATING_NAME = re.compile(r"score|sim|rating|human|mean|average", re.IGNORECASE)
_WORD_NAME = re.compile(r"w(ord)?[ _]?[12ab]\b", re.IGNORECASE)
_ROW_NAMES = re.compile(r"(.*[ _])?(id|index|no\.?)|#", re.IGNORECASE)


class Pair(NamedTuple):
    words: tuple[str, str]
    rating: float
    contexts: list[tuple[str, ...]]  # for each word, the text before and after it; empty if there is none


def read_ratings(path: Path, encoding: str = "utf-8") -> list[Pair]:
    """Rows of two words and then a rating, by its name or as the first number after them; or the layout of SCWS.

    Columns are parted by tabs, commas, semicolons or spaces. Titles and a header above the first pair,
    and lines that begin with "# ", are passed over.
    """
    lines = dict(enumerate(read_short_lines(path, encoding), start=1))
    rows = dict(split_lines(path, lines, width=3))
    width = Counter(map(len, rows.values())).most_common(1)[0][0] if rows else 0
    reading = list(map(_pair_in_context, rows.values()))
    if not any(reading):
        reading = _plain_pairs(list(rows.values()), width)
    if len(pairs := [pair for pair in reading if pair]) < 2:
        raise WordlabError(f"{path} is not a file of ratings: its lines are not two words and a number.")
    numbers = list(rows)
    start = reading.index(pairs[0])
    above = numbers[:start]
    header = next((number for number in above if len(rows[number]) == width), None)
    for number in above:
        if header is not None and number > header:
            raise _no_pair(path, number)
        if number != header or not _USUAL_NAME.search(lines[number]):
            note_title(path, number, lines[number])
    for number, pair in zip(numbers[start:], reading[start:], strict=True):
        if not pair:
            raise _no_pair(path, number)
        *_, whole, fraction = rows[number]
        if len(rows[number]) == 4 and (whole + fraction).isdecimal() and (header is None or width == 3):
            raise WordlabError(
                f"{path}, line {number}: is the rating {whole} or {whole}.{fraction}? "
                "Write a decimal point, or name all four columns in a header."
            )
    return pairs


def _no_pair(path: Path, number: int) -> WordlabError:
    return WordlabError(f"{path}, line {number}: expected two words and a rating.")


def _plain_pairs(rows: list[list[str]], width: int) -> list[Pair | None]:
    """The columns are chosen once for the file, by what most rows hold and by their names in a header."""
    table = [cells for cells in rows if len(cells) == width]
    has_header = not any(map(is_number, table[0])) if table else False
    names, table = (table[0], table[1:]) if has_header else ([""] * width, table)
    columns = [at for at in range(width) if not _ROW_NAMES.fullmatch(names[at])]
    filled = [at for at in columns if 2 * sum(bool(cells[at]) for cells in table) > len(table)]
    numeric = [at for at in filled if 2 * sum(is_number(cells[at]) for cells in table) > len(table)]
    texts = [at for at in filled if at not in numeric]
    # Beside the words may stand their part of speech or their relation, which have fewer different values.
    texts.sort(key=lambda at: (not _WORD_NAME.match(names[at]), -len({cells[at] for cells in table})))
    words = sorted(texts[:2])
    if len(words) < 2 or not numeric:
        return [None] * len(rows)
    named = [at for at in numeric if _RATING_NAME.search(names[at])]
    chosen = [*words, (named or [at for at in numeric if at > words[1]] or numeric[-1:])[0]]
    return [_pair(*(cells[at] for at in chosen)) if len(cells) > max(chosen) else None for cells in rows]


def _pair(first: str, second: str, rating: str) -> Pair | None:
    fits = first and second and is_number(rating)
    return Pair((first, second), to_number(rating), []) if fits else None


def _pair_in_context(cells: list[str]) -> Pair | None:
    contexts = [match.groups() for cell in cells[5:7] if (match := _IN_CONTEXT.fullmatch(cell))]
    pair = _pair(cells[1], cells[3], cells[7]) if len(contexts) == 2 and len(cells) > 7 else None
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
