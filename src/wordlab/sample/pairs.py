"""English sentences and their translations into an invented language.

It spells words backwards, has no articles, puts adjectives after their nouns and verbs last, and marks
the object, so a translator has to reorder and inflect as well as look words up.
"""

import random
from collections.abc import Iterator

from wordlab.sample.facts import ADJECTIVES, COUNTRIES, KIN, NOUNS, VERBS

ACTIONS = ["sees", "likes", "finds", "paints"]


def pair_lines(count: int, seed: int) -> Iterator[str]:
    """Lines of a sentence, a tab and its translation."""
    rng = random.Random(seed)
    for _ in range(count):
        person, quality = rng.choice(rng.choice(KIN[:4])), rng.choice(ADJECTIVES[:6]).base
        if rng.random() < 0.5:
            action, thing = rng.choice(ACTIONS), rng.choice(NOUNS[:8]).singular
            english = f"The {person} {action} the {quality} {thing}."
            words = [person, f"u{thing}", quality, action]
        else:
            verb, city = rng.choice(VERBS[:6]).past, rng.choice(COUNTRIES[:6]).capital
            english = f"The {quality} {person} {verb} in {city}."
            words = [person, quality, city, "in", verb]
        yield f"{english}\t{' '.join(word[::-1] for word in words).capitalize()}."
