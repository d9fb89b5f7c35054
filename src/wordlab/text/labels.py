"""The labels of a set of texts: classes, or numbers."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError
from wordlab.storage import read_json, write_json

log = logging.getLogger(__name__)

Head = Literal["regression", "binary", "multiclass"]
MAX_CLASSES = 10_000
FEW_VALUES = 20
"""Up to this many different whole numbers are classes, whatever they are."""

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def to_numbers(labels: Sequence[str]) -> NDArray[np.float64]:
    """Reads labels as numbers, with a decimal point or a decimal comma."""
    if (stray := next((label for label in labels if not NUMBER.fullmatch(label)), None)) is not None:
        raise WordlabError(f"The label '{stray}' is not a number. Mend it, or set model.head=multiclass.")
    commas = [label for label in labels if "," in label]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise WordlabError(f"The comma in the label '{commas[0]}' may mark decimals or thousands. Use a point or none.")
    return np.array([float(label.replace(",", ".").replace("−", "-")) for label in labels])


class Labels:
    """What the training labels are like.

    Args:
        names: The different labels, in order. Empty if there are too many to be classes.
        mean: Their mean, if they are numbers.
        spread: Their standard deviation, likewise.
    """

    def __init__(self, names: Sequence[str], mean: float = 0.0, spread: float = 1.0) -> None:
        self.names, self.mean, self.spread = list(names), mean, spread

    @classmethod
    def from_values(cls, labels: Iterable[str], learned: Sequence[str] | None = None) -> Self:
        """`learned` are those of the labels that are not held out. They alone give the mean and spread."""
        labels = list(labels)
        names = sorted(set(labels))
        if len(names) < 2:
            raise WordlabError(f"Every training text has the label '{names[0]}'. Is data.label the right column?")
        if len(names) <= MAX_CLASSES and not all(map(NUMBER.fullmatch, names)):
            first: dict[str, str] = {}
            for name in names:
                if (twin := first.setdefault(name.casefold().rstrip("."), name)) != name:
                    log.warning("'%s' and '%s' count as different labels.", twin, name)
            return cls(names)
        if not any(map(NUMBER.fullmatch, names)):
            raise WordlabError(
                f"There are {len(names):,} different labels; a classifier takes up to {MAX_CLASSES:,}. "
                "Is data.label the right column?"
            )
        number = dict(zip(names, to_numbers(names).tolist(), strict=True))
        values = np.array([number[label] for label in learned or labels])
        in_order = sorted(names, key=number.__getitem__)
        return cls(in_order if len(names) <= MAX_CLASSES else [], float(values.mean()), float(values.std()) or 1.0)

    def choose_head(self, wanted: Head | Literal["auto"]) -> tuple[Head, str]:
        """The head to use, and the reason for it. Refuses one that does not fit the labels."""
        if wanted == "auto":
            return self._natural_head()
        if wanted == "regression":
            to_numbers(self.names)
        elif not self.names or (wanted == "binary" and len(self.names) != 2):
            found = len(self.names) or f"more than {MAX_CLASSES:,}"
            raise WordlabError(f"model.head={wanted} does not fit the data, which has {found} different labels.")
        return wanted, "model.head says so"

    def _natural_head(self) -> tuple[Head, str]:
        if not self.names:
            return "regression", "the labels are numbers"
        if len(self.names) == 2:
            return "binary", f"there are two labels, '{self.names[0]}' and '{self.names[1]}'"
        numbers = [name for name in self.names if NUMBER.fullmatch(name)]
        if 2 * len(numbers) > len(self.names) and _are_quantities(to_numbers(numbers)):
            to_numbers(self.names)  # A stray "n/a" must not turn a thousand ratings into classes.
            return "regression", "the labels are numbers, and not a numbering of classes"
        return "multiclass", f"there are {len(self.names)} different labels"

    def save(self, folder: Path) -> None:
        write_json(folder / "labels.json", vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_json(folder / "labels.json"))


def _are_quantities(values: NDArray[np.float64]) -> bool:
    """Whether these different numbers measure something: some are fractions, or many are scattered."""
    numbering = values.min() in (0, 1) and np.ptp(values) < 1.1 * len(values)  # A class or two may be absent.
    return bool((values % 1).any()) or (len(values) > FEW_VALUES and not numbering)
