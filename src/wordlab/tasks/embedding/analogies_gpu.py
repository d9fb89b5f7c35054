"""Marks analogy questions on a GPU, where scoring many at once beats reusing each word's cosines."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from wordlab.vectors.analogies import COSINES_HELD, Asked
from wordlab.vectors.vectors import COSMUL_FLOOR, Method


def mark_on(device: torch.device, matrix: NDArray[np.float32], questions: Asked, method: Method) -> Iterator[bool]:
    table, size = torch.from_numpy(matrix).to(device), max(1, COSINES_HELD // len(matrix))
    for start in range(0, len(questions), size):
        batch = questions[start : start + size]
        a, b, c = table[torch.tensor([[rows[0] for rows in asked[:3]] for asked in batch], device=device).T]
        if method == "3cosadd":
            scores = (b - a + c) @ table.T
        else:
            near_a, near_b, near_c = ((vectors @ table.T + 1) / 2 for vectors in (a, b, c))
            scores = near_b * near_c / (near_a + float(COSMUL_FLOOR))
        given = [(at, row) for at, asked in enumerate(batch) for rows in asked[:3] for row in rows]
        scores[tuple(torch.tensor(given, device=device).T)] = -torch.inf
        yield from (answer in asked[3] for answer, asked in zip(scores.argmax(1).tolist(), batch, strict=True))
