"""The different tokens of some texts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray


def number_types(texts: Iterable[Sequence[str]]) -> tuple[list[str], NDArray[np.int64]]:
    """The different tokens, and each token's number among them, so that each is looked up only once."""
    types: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(types.__getitem__, chain.from_iterable(texts)), np.int64)
    return list(types), numbers
