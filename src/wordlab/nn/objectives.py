"""Word2vec's three ways to score a target word against a hidden vector.

Each is called with hidden (n, dim), targets (n,) and negatives (n, draws), and gives the n losses.
"""

import heapq

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus


class Objective(nn.Module):
    """Holds the output vectors, which start at zero."""

    def __init__(self, counts: NDArray[np.int64], dim: int) -> None:
        super().__init__()
        self.output = nn.Embedding.from_pretrained(torch.zeros(len(counts), dim), freeze=False)

    def scores(self, hidden: Tensor, rows: Tensor) -> Tensor:
        """(n, dim) hidden vectors and (n, k) output rows -> (n, k) dot products."""
        return (self.output(rows) * hidden[:, None]).sum(-1)


class FullSoftmax(Objective):
    def forward(self, hidden: Tensor, targets: Tensor, negatives: Tensor) -> Tensor:
        return cross_entropy(hidden @ self.output.weight.T, targets, reduction="none")


class NegativeSampling(Objective):
    """Tells the target from words drawn at random. A draw of the target itself is passed over."""

    def forward(self, hidden: Tensor, targets: Tensor, negatives: Tensor) -> Tensor:
        scores = self.scores(hidden, torch.cat([targets[:, None], negatives], dim=1))
        return softplus(-scores[:, 0]) + (softplus(scores[:, 1:]) * (negatives != targets[:, None])).sum(1)


class HierarchicalSoftmax(Objective):
    """One logistic decision at each node on the target's path through a Huffman tree."""

    nodes: Tensor
    turns: Tensor

    def __init__(self, counts: NDArray[np.int64], dim: int) -> None:
        super().__init__(counts, dim)
        for name, paths in zip(("nodes", "turns"), huffman_paths(counts), strict=True):
            self.register_buffer(name, torch.from_numpy(paths), persistent=False)

    def forward(self, hidden: Tensor, targets: Tensor, negatives: Tensor) -> Tensor:
        nodes = self.nodes[targets]
        scores = self.scores(hidden, nodes.clamp(min=0))
        losses = binary_cross_entropy_with_logits(scores, self.turns[targets].to(scores), reduction="none")
        return (losses * (nodes >= 0)).sum(1)


def huffman_paths(counts: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """Each word's inner nodes from the root down, padded with -1, and the turn taken at each. (words, depth)"""
    size = len(counts)
    heap = list(zip(counts.tolist(), range(size), strict=True))
    heapq.heapify(heap)
    parent, turn = np.full(2 * size, -1), np.zeros(2 * size, np.int8)
    for node in range(size, 2 * size - 1):
        (first_count, first), (second_count, second) = heapq.heappop(heap), heapq.heappop(heap)
        parent[first], parent[second], turn[second] = node, node, 1
        heapq.heappush(heap, (first_count + second_count, node))
    climb = [np.arange(size), parent[:size]]  # every word climbs at once; beyond the root, it stays at -1
    while climb[-1].max() >= 0:
        climb.append(parent[climb[-1]])
    path = np.stack(climb, axis=1)
    depth = (path[:, 1:] >= 0).sum(1, keepdims=True)
    from_root = depth - np.arange(max(1, depth.max()))
    nodes = np.where(from_root > 0, np.take_along_axis(path, from_root, axis=1) - size, -1)
    return nodes.astype(np.int32), turn[np.take_along_axis(path, np.maximum(from_root - 1, 0), axis=1)]
