from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from wordlab import WordlabError, register
from wordlab.data.cooccurrence import Cells, Cooccurrences, as_matrix
from wordlab.settings import NonNegativeFloat, PositiveFloat, PositiveInt
from wordlab.tasks.embedding.counted import CountModel
from wordlab.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SMOOTHING = 0.75


@register("svd")
class SVD(CountModel):
    """The truncated factors of the sparse co-occurrence matrix (Levy et al., 2015).

    Args:
        dim: Size of a word vector.
        cells: What the matrix holds: positive pointwise mutual information, log(1 + count), or the count.
        shift: PPMI is lowered by the log of this, as so many negatives would do in skip-gram.
        smoothing: PPMI takes the contexts' counts to this power, so that rare ones weigh less.
        singular_power: The vectors are U S^p. 1 is the textbook's choice.
    """

    closed_form = True
    projection: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        dim: PositiveInt = 100,
        cells: Literal["ppmi", "log", "raw"] = "ppmi",
        shift: PositiveFloat = 1.0,
        smoothing: PositiveFloat = SMOOTHING,
        singular_power: NonNegativeFloat = 0.5,
        **counting: Any,
    ) -> None:
        super().__init__(vocab, **counting)
        self.cells, self.shift, self.smoothing, self.singular_power = cells, shift, smoothing, singular_power
        self.embedding = nn.Parameter(torch.zeros(len(vocab), dim))
        self.register_buffer("projection", torch.zeros(len(vocab), dim))  # turns a row of the matrix into its vector

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings["cells"] != "ppmi" and (settings["shift"], settings["smoothing"]) != (1, SMOOTHING):
            raise WordlabError("model.shift and model.smoothing apply only to model.cells=ppmi.")

    def matrix(self) -> Tensor:
        return self.embedding

    def learn(self, data: Any, fit: Callable[..., None]) -> None:
        matrix = self.weighted(self.count(data.training_text))
        if not matrix.nnz:
            raise WordlabError("No pair of words is more common than chance. Lower model.shift, or give more text.")
        if not self.anchors:  # a model that grows keeps its axes, and folds the new rows in
            self._find_axes(matrix)
        self.embedding.data = torch.from_numpy(matrix @ self.projection.numpy())
        self.pull_anchors()

    def weighted(self, counts: Cooccurrences) -> "csr_array":
        if self.cells == "ppmi":
            words, contexts = counts.totals("word"), counts.totals("context") ** self.smoothing
            contexts *= self.shift / contexts.sum()

        def weigh(cells: Cells) -> Cells:
            if self.cells == "ppmi":
                cells["count"] = np.log(cells["count"] / (words[cells["word"]] * contexts[cells["context"]]))
            elif self.cells == "log":
                cells["count"] = np.log1p(cells["count"])
            return cells[cells["count"] > 0]

        return as_matrix(np.concatenate([weigh(cells) for cells in counts.bands()]), len(self.vocab))

    def _find_axes(self, matrix: "csr_array") -> None:
        from scipy.sparse.linalg import svds

        size, dim = self.projection.shape
        if size <= dim:  # ARPACK cannot find every factor, and this matrix is no larger than the vectors
            _, values, axes = np.linalg.svd(matrix.toarray())
        else:
            _, values, axes = svds(matrix, dim, tol=1e-2, v0=torch.randn(size).numpy())
        order = np.argsort(-values)[: np.count_nonzero(values > 1e-6 * values.max())]
        self.projection[:, : len(order)] = torch.from_numpy(axes[order].T * values[order] ** (self.singular_power - 1))
