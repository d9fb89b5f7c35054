"""The sample's labelled texts."""

import random
from collections.abc import Iterator

from wordlab.sample.facts import ADJECTIVES, COUNTRIES, KIN, NOUNS, VERBS

_TEMPLATES = {
    "travel": [
        "How far is {capital} from here?",
        "A {adjective} road leads across {name}.",
        "We {past} in {capital}.",
    ],
    "money": [
        "What is the {currency} worth in {name}?",
        "I paid one {currency} for the {noun}.",
        "The {noun} costs too much.",
    ],
    "family": [
        "Is your {kin} {adjective}?",
        "My {kin} {past} with a {noun}.",
        "Her {kin} married a {nationality} {kin}.",
    ],
}


def labelled_lines(count: int, seed: int) -> Iterator[str]:
    """A table of sentences and their topics, with a header."""
    rng = random.Random(seed)
    yield "text\tlabel"
    for topic in rng.choices(list(_TEMPLATES), k=count):
        text = rng.choice(_TEMPLATES[topic]).format(
            **rng.choice(COUNTRIES)._asdict(),
            adjective=rng.choice(ADJECTIVES).base,
            past=rng.choice(VERBS).past,
            noun=rng.choice(NOUNS).singular,
            kin=rng.choice(rng.choice(KIN)),
        )
        yield f"{text}\t{topic}"
