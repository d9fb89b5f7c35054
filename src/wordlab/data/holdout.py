"""Cutting validation and test examples from the training data."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from wordlab.errors import WordlabError


def hold_out(keys: Sequence[Hashable], share: float, parts: int, seed: int, most: int) -> list[NDArray[np.int64]]:
    """The numbers of the examples that stay for training, then of those in each held-out part.

    Examples with equal keys stay together, so that a repeated input is never both learned and scored.
    """
    groups: dict[Hashable, int] = {}
    group_of = np.array([groups.setdefault(key, len(groups)) for key in keys])
    size = min(max(1, round(share * len(groups))), most)
    if len(groups) <= parts * size:
        raise WordlabError(
            f"The training data has too few different examples ({len(groups)}) to hold {parts * size} out. "
            "Lower data.holdout (0 holds nothing out), or give data.valid and data.test."
        )
    part_of = np.random.default_rng(seed).permutation(len(groups))[group_of] // size
    return [np.flatnonzero(part_of >= parts), *(np.flatnonzero(part_of == part) for part in range(parts))]
