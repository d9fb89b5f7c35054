"""The sample's tagged sentences."""

import random
from collections.abc import Iterator

from wordlab.sample.facts import ADJECTIVES, COUNTRIES, KIN, NOUNS, VERBS

_FIRST_NAMES = ["Anna", "Omar", "Mei", "Ivan", "Sofia", "Kofi", "Lena", "Raj", "Nora", "Hugo"]
_TEMPLATES = [
    "{PER} {past} in {LOC} .",
    "Yesterday {PER} flew from {LOC} to {LOC} .",
    "{PER} works for {ORG} .",
    "{ORG} sells {adjective} {plural} in {LOC} .",
    "The {kin} of {PER} lives in {LOC} .",
    "My {kin} met {PER} at {ORG} .",
    "We saw many {adjective} {plural} .",
    "{LOC} is {adjective} , said {PER} .",
]


def tagged_lines(count: int, seed: int) -> Iterator[str]:
    """Sentences in CoNLL columns. A place's name also turns up in surnames and firms, so context counts."""
    rng = random.Random(seed)
    for template in rng.choices(_TEMPLATES, k=count):
        for word in template.split():
            slot = word.strip("{}")
            phrase = rng.choice(_fillers(slot, rng)) if word.startswith("{") else word
            for index, token in enumerate(phrase.split()):
                yield f"{token}\t{'BI'[index > 0]}-{slot}" if slot.isupper() else f"{token}\tO"
        yield ""


def _fillers(slot: str, rng: random.Random) -> list[str]:
    country, name, noun = rng.choice(COUNTRIES), rng.choice(_FIRST_NAMES), rng.choice(NOUNS)
    return {
        "PER": [name, f"{name} {noun.singular.title()}", f"{name} {country.capital}"],
        "LOC": [country.name, country.capital],
        "ORG": [
            f"Bank of {country.name}",
            f"{country.capital} {noun.plural.title()}",
            f"{country.nationality} Post",
        ],
        "past": [verb.past for verb in VERBS],
        "adjective": [adjective.base for adjective in ADJECTIVES],
        "plural": [noun.plural],
        "kin": list(rng.choice(KIN)),
    }[slot]
