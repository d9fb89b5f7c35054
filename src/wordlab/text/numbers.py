"""Numbers as people write them in tables: with a decimal point or a decimal comma."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError

_NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?\s*")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def to_numbers(labels: Sequence[str], places: Mapping[str, str] | None = None) -> NDArray[np.float64]:
    """Labels as numbers. `places` says where each was read, for the message about one that cannot be."""

    def fault(label: str, problem: str) -> WordlabError:
        place = (places or {}).get(label)
        return WordlabError(f"{f'{place}: the' if place else 'The'} label '{label}' {problem}")

    if (stray := next((label for label in labels if not is_number(label)), None)) is not None:
        raise fault(stray, "is not a number. Mend it, or set model.head=multiclass.")
    commas, points = ([label for label in labels if mark in label] for mark in ",.")
    for marked in (commas, points) if commas else ():
        if marked and all(map(_THOUSANDS.fullmatch, marked)):
            raise fault(marked[0], "may hold decimals or thousands. Write a decimal point, and no mark for thousands.")
    return np.array(list(map(to_number, labels)))
