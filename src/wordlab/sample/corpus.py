"""The sample's running text and its analogy questions."""

import random
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from wordlab.sample.facts import ADJECTIVES, COUNTRIES, KIN, NOUNS, VERBS

# For each column of the table, phrases that suit that column and no other.
_PHRASES = {
    "name": ["the country of {}", "the border of {}", "across {}"],
    "capital": ["the city of {}", "the streets of {}", "downtown {}"],
    "nationality": ["{} people", "{} food", "a {} accent"],
    "currency": ["one {} coin", "paid in {}", "the price in {}"],
    "male": ["he is a {}", "the {} himself", "his life as a {}"],
    "female": ["she is a {}", "the {} herself", "her life as a {}"],
    "singular": ["this {}", "a single {}", "each {}"],
    "plural": ["these {}", "many {}", "several {}"],
    "base": ["we often {}", "they like to {}", "you can {}"],
    "past": ["yesterday we {}", "once they {}", "long ago you {}"],
    "gerund": ["we are {}", "they keep {}", "still {}"],
    "positive": ["very {}", "quite {}", "so {}"],
    "comparative": ["much {}", "even {}", "{} than before"],
    "superlative": ["the {} of all", "by far the {}", "the {} ever"],
}
_LINKS = ["and", "or", "but", "then"]
# In real text unrelated words meet now and then. GloVe needs that, since it fits only the pairs that occur.
_LIST_EVERY, _LIST_LENGTH = 25, 8

_SECTIONS: dict[str, tuple[Sequence[Any], str, str]] = {
    "capital": (COUNTRIES, "name", "capital"),
    "family": (KIN, "male", "female"),
    "gram-nationality": (COUNTRIES, "name", "nationality"),
    "gram-plural": (NOUNS, "singular", "plural"),
    "gram-past": (VERBS, "base", "past"),
    "gram-comparative": (ADJECTIVES, "base", "comparative"),
}


def sentences(count: int, seed: int) -> Iterator[str]:
    """Sentences that each mention two words of one row, so that a word's company tells its row and column.

    A few are lists of unrelated words instead.
    """
    rng = random.Random(seed)
    rows: list[Any] = [*COUNTRIES, *KIN, *NOUNS, *VERBS, *ADJECTIVES]
    for number, row in enumerate(rng.choices(rows, k=count), start=1):
        if number % _LIST_EVERY == 0:
            yield f"{' '.join(map(rng.choice, rng.sample(rows, _LIST_LENGTH)))} ."
            continue
        columns = ["positive", *row._fields[1:]] if row in ADJECTIVES else row._fields
        first, second = (rng.choice(_PHRASES[columns[at]]).format(row[at]) for at in rng.choices(range(len(row)), k=2))
        yield f"{first} {rng.choice(_LINKS)} {second} ."


def analogy_lines() -> Iterator[str]:
    """Questions in the layout of Google's set."""
    for section, (rows, left, right) in _SECTIONS.items():
        yield f": {section}"
        for first, second in permutations(rows, 2):
            yield " ".join(getattr(row, column) for row in (first, second) for column in (left, right))
