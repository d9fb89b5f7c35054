"""The labels of a set of texts: classes, or numbers."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError
from wordlab.storage import read_json, write_json
from wordlab.text.numbers import is_number, to_numbers

log = logging.getLogger(__name__)

Head = Literal["regression", "binary", "multiclass"]
MAX_CLASSES = 10_000
FEW_VALUES = 20
"""Up to this many different whole numbers are classes, whatever they are."""


class Labels:
    """What the training labels are like.

    Args:
        names: The different labels, in order. Empty if there are too many to be classes.
        mean: Their mean, if they are numbers.
        spread: Their standard deviation, likewise.
        places: For messages, where each label was first read. It is not saved.
    """

    def __init__(
        self, names: Sequence[str], mean: float = 0.0, spread: float = 1.0, places: Mapping[str, str] | None = None
    ) -> None:
        self.names, self.mean, self.spread, self.places = list(names), mean, spread, places

    @classmethod
    def from_values(
        cls, labels: Iterable[str], learned: Sequence[str] | None = None, places: Mapping[str, str] | None = None
    ) -> Self:
        """`learned` are those of the labels that are not held out. They alone give the mean and spread."""
        labels = list(labels)
        names = sorted(set(labels))
        if len(names) < 2:
            raise WordlabError(f"Every training text has the label '{names[0]}'. Is data.label the right column?")
        if len(names) <= MAX_CLASSES and not all(map(is_number, names)):
            first: dict[str, str] = {}
            for name in names:
                if (twin := first.setdefault(normalize("NFKC", name.casefold().rstrip(".")), name)) != name:
                    log.warning("%r and %r count as different labels.", twin, name)
            return cls(names, places=places)
        if not any(map(is_number, names)):
            raise WordlabError(
                f"There are {len(names):,} different labels; a classifier takes up to {MAX_CLASSES:,}. "
                "Is data.label the right column?"
            )
        number = dict(zip(names, to_numbers(names, places).tolist(), strict=True))
        values = np.array([number[label] for label in learned or labels])
        in_order = sorted(names, key=number.__getitem__)
        return cls(in_order if len(names) <= MAX_CLASSES else [], float(values.mean()), float(values.std()) or 1.0)

    def choose_head(self, wanted: Head | Literal["auto"]) -> tuple[Head, str]:
        """The head to use, and the reason for it. Refuses one that does not fit the labels."""
        if wanted == "auto":
            return self._natural_head()
        if wanted == "regression":
            to_numbers(self.names, self.places)
        elif not self.names or (wanted == "binary" and len(self.names) != 2):
            found = len(self.names) or f"more than {MAX_CLASSES:,}"
            raise WordlabError(f"model.head={wanted} does not fit the data, which has {found} different labels.")
        return wanted, "model.head says so"

    def _natural_head(self) -> tuple[Head, str]:
        if not self.names:
            return "regression", "the labels are numbers"
        if len(self.names) == 2:
            return "binary", f"there are two labels, '{self.names[0]}' and '{self.names[1]}'"
        numbers = [name for name in self.names if is_number(name)]
        if 2 * len(numbers) > len(self.names) and _are_quantities(to_numbers(numbers, self.places)):
            to_numbers(self.names, self.places)  # A stray "n/a" must not turn a thousand ratings into classes.
            return "regression", "the labels are numbers, and not a numbering of classes"
        kind = "whole numbers, which may number classes" if numbers == self.names else "different labels"
        return "multiclass", f"there are {len(self.names)} {kind}"

    def save(self, folder: Path) -> None:
        write_json(folder / "labels.json", {"names": self.names, "mean": self.mean, "spread": self.spread})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_json(folder / "labels.json"))


def _are_quantities(values: NDArray[np.float64]) -> bool:
    """Whether these different numbers measure something: some are fractions, or many are scattered."""
    numbering = values.min() in (0, 1) and np.ptp(values) < 1.1 * len(values)  # A class or two may be absent.
    return bool((values % 1).any()) or (len(values) > FEW_VALUES and not numbering)
