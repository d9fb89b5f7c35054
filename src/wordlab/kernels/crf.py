"""The forward-backward algorithm of a linear-chain CRF, for a batch in one call."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[np.float64]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _recursions(
    emitted: Array, weights: Array, lengths: NDArray[np.int64], alpha: Array, scales: Array, pairs: Array
) -> None:
    """Fills `alpha` with tag marginals, `scales` with normalisers and `pairs` with expected counts."""
    batch, _, tags = emitted.shape
    beta, ahead = np.empty(tags), np.empty(tags)
    for row in range(batch):
        for t in range(lengths[row]):
            for i in range(tags if t else 0):
                for j in range(tags):
                    alpha[row, t, j] += alpha[row, t - 1, i] * weights[i, j]
            total = 0.0
            for j in range(tags):
                alpha[row, t, j] = emitted[row, t, j] * (alpha[row, t, j] if t else 1.0)
                total += alpha[row, t, j]
            scales[row, t] = total
            for j in range(tags):
                alpha[row, t, j] /= total
                beta[j] = 1.0

        for t in range(lengths[row] - 1, -1, -1):
            for j in range(tags):
                ahead[j] = beta[j] * emitted[row, t, j] / scales[row, t]
                alpha[row, t, j] *= beta[j]
            for i in range(tags if t else 0):
                total = 0.0
                for j in range(tags):
                    onward = weights[i, j] * ahead[j]
                    total += onward
                    pairs[i, j] += alpha[row, t - 1, i] * onward
                beta[i] = total


def forward_backward(scores: Array, transitions: Array, lengths: NDArray[np.int64]) -> tuple[float, Array, Array]:
    """The summed log partition function, and its gradients for `scores` and `transitions`.

    The recursions multiply probabilities and rescale them at each token, which needs one exponential for
    each tag where log space needs one for each pair of tags.

    Args:
        scores: (batch, time, tags).
        transitions: (tags + 1, tags + 1), from row to column. The last index is the sentence's edge.
        lengths: (batch,), all at least 1.
    """
    ends = np.arange(len(lengths)), lengths - 1
    scores = scores.copy()
    scores[:, 0] += transitions[-1, :-1]
    scores[ends] += transitions[:-1, -1]
    peaks = scores.max(2)
    marginals, pairs, scales = np.zeros_like(scores), np.zeros_like(transitions), np.ones_like(peaks)
    with np.errstate(all="ignore"):  # A run that has diverged is reported from its loss.
        _recursions(np.exp(scores - peaks[..., None]), np.exp(transitions), lengths, marginals, scales, pairs)
        pairs[-1, :-1], pairs[:-1, -1] = marginals[:, 0].sum(0), marginals[ends].sum(0)
        real = np.arange(scores.shape[1]) < lengths[:, None]
        return float((peaks + np.log(scales))[real].sum()), marginals, pairs
