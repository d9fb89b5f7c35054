"""The table of facts behind every part of the sample."""

from typing import NamedTuple


class Country(NamedTuple):
    name: str
    capital: str
    nationality: str
    currency: str


class Kin(NamedTuple):
    male: str
    female: str


class Noun(NamedTuple):
    singular: str
    plural: str


class Verb(NamedTuple):
    base: str
    past: str
    gerund: str


class Adjective(NamedTuple):
    base: str
    comparative: str
    superlative: str


def _rows(table: str) -> list[list[str]]:
    return [row.split() for row in table.split(",")]


COUNTRIES = [
    Country(*row)
    for row in _rows("""
        France Paris French euro,           Germany Berlin German euro,       Italy Rome Italian euro,
        Spain Madrid Spanish euro,          Greece Athens Greek euro,         Portugal Lisbon Portuguese euro,
        Japan Tokyo Japanese yen,           China Beijing Chinese yuan,       Russia Moscow Russian ruble,
        Poland Warsaw Polish zloty,         Sweden Stockholm Swedish krona,   Norway Oslo Norwegian krone,
        Hungary Budapest Hungarian forint,  Thailand Bangkok Thai baht,       Vietnam Hanoi Vietnamese dong,
        Egypt Cairo Egyptian pound,         Kenya Nairobi Kenyan shilling,    Nigeria Abuja Nigerian naira,
        Peru Lima Peruvian sol,             Cuba Havana Cuban peso,           Canada Ottawa Canadian dollar,
        Turkey Ankara Turkish lira,         Iraq Baghdad Iraqi dinar,         Ghana Accra Ghanaian cedi
    """)
]

KIN = [
    Kin(*row)
    for row in _rows("""
        man woman, king queen, boy girl, father mother, son daughter, brother sister, uncle aunt,
        husband wife, nephew niece, prince princess, grandfather grandmother, actor actress
    """)
]

NOUNS = [
    Noun(*row)
    for row in _rows("""
        cat cats, dog dogs, bird birds, horse horses, mouse mice, goose geese, book books, car cars,
        house houses, tree trees, boat boats, road roads, song songs, knife knives, box boxes, lamp lamps
    """)
]

VERBS = [
    Verb(*row)
    for row in _rows("""
        walk walked walking, sing sang singing, swim swam swimming, dance danced dancing,
        write wrote writing, sleep slept sleeping, eat ate eating, fly flew flying, speak spoke speaking,
        play played playing, paint painted painting, cook cooked cooking
    """)
]

ADJECTIVES = [
    Adjective(*row)
    for row in _rows("""
        good better best, bad worse worst, big bigger biggest, small smaller smallest, fast faster fastest,
        slow slower slowest, old older oldest, young younger youngest, warm warmer warmest,
        cold colder coldest, loud louder loudest, tall taller tallest
    """)
]
