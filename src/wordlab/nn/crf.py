"""A linear-chain CRF, and Viterbi decoding over the allowed tag sequences.

Throughout, `scores` is (batch, time, tags), `lengths` is (batch,) with no zero, and `transitions` is
(tags + 1, tags + 1), from row to column, its last index standing for the edge of the sentence.
"""

from typing import Any

import torch
from torch import Tensor, nn

# No path through this score has any probability, yet unlike -inf it keeps gradients finite.
FORBIDDEN = -1e4
_PAIRS_AT_ONCE = 2**22


class CRF(nn.Module):
    """Scores whole tag sequences (Lafferty et al., 2001).

    Args:
        allowed: Boolean, in the shape of `transitions`: which tag may follow which.
    """

    allowed: Tensor

    def __init__(self, allowed: Tensor) -> None:
        super().__init__()
        self.register_buffer("allowed", allowed, persistent=False)
        self.transitions = nn.Parameter(torch.zeros(allowed.shape))

    def forward(self, scores: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """The negative log-likelihood of the (batch, time) `tags`, summed over the batch."""
        transitions = self.transitions.masked_fill(~self.allowed, FORBIDDEN)
        scores = scores.to(transitions.dtype)
        partition = _FusedLogPartition.apply if scores.device.type == "cpu" else log_partition
        return partition(scores, transitions, lengths) - path_score(scores, transitions, tags, lengths)

    def margin(self, scores: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """The max-margin loss, summed: `tags` must beat every sequence by 1 for each wrong tag in it."""
        transitions = self.transitions.masked_fill(~self.allowed, FORBIDDEN)
        raised = scores.to(transitions.dtype) + 1 - nn.functional.one_hot(tags, scores.shape[2])
        rival = viterbi(raised.detach(), transitions.detach(), lengths)
        return path_score(raised, transitions, rival, lengths) - path_score(raised, transitions, tags, lengths)


def within(lengths: Tensor, time: int) -> Tensor:
    """(batch, time): true at tokens, false at padding."""
    return torch.arange(time, device=lengths.device) < lengths[:, None]


def path_score(scores: Tensor, transitions: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
    """The score of the (batch, time) `tags`, summed over the batch."""
    edge = scores.shape[2]
    real = within(lengths, scores.shape[1] + 1)
    emitted = scores.gather(2, tags[:, :, None])[:, :, 0] * real[:, :-1]
    path = nn.functional.pad(tags.where(real[:, :-1], edge), (1, 1), value=edge)
    steps = path[:, :-1] * (edge + 1) + path[:, 1:]
    moved = transitions.flatten().gather(0, steps.flatten()) * within(lengths + 1, steps.shape[1]).flatten()
    return emitted.sum() + moved.sum()


def log_partition(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """The log of the summed exponentiated scores of all tag sequences, summed over the batch."""
    real = within(lengths, scores.shape[1])
    alpha = transitions[-1, :-1] + scores[:, 0]
    for t in range(1, scores.shape[1]):
        onward = (alpha[:, :, None] + transitions[:-1, :-1]).logsumexp(1) + scores[:, t]
        alpha = onward.where(real[:, t, None], alpha)
    return (alpha + transitions[:-1, -1]).logsumexp(1).sum()


class _FusedLogPartition(torch.autograd.Function):
    """`log_partition` on a CPU, where a Python step for each token costs far more than its arithmetic."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
        from wordlab.kernels.crf import forward_backward  # Only training pays for importing Numba.

        total, *gradients = forward_backward(
            scores.detach().double().numpy(),
            transitions.detach().double().numpy(),
            lengths.numpy(),
        )
        ctx.save_for_backward(*(torch.from_numpy(gradient).to(scores.dtype) for gradient in gradients))
        return scores.new_tensor(total)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, None]:
        marginals, pairs = ctx.saved_tensors
        return marginals * outer[0], pairs * outer[0], None


def viterbi(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """(batch, time): the best sequences with no transition of -inf. Padding repeats the last tag."""
    batch, time, edge = scores.shape
    if batch > (most := max(1, _PAIRS_AT_ONCE // transitions.numel())):
        chunks = zip(scores.split(most), lengths.split(most), strict=True)
        return torch.cat([viterbi(part, transitions, sizes) for part, sizes in chunks])

    # With the batch last, each step's arithmetic runs along a long contiguous axis.
    best = scores.permute(1, 2, 0).to(transitions.dtype).clone(memory_format=torch.contiguous_format)
    best[0] += transitions[-1, :-1, None]
    moves = transitions[:-1, :-1, None]
    for t in range(1, time):
        best[t] += (best[t - 1, :, None] + moves).amax(0)

    # No back-pointers are kept: finding the one predecessor that is needed is much cheaper than all of them.
    arrivals = transitions[:-1].T.contiguous()
    real = within(lengths, time)
    following = lengths.new_full((batch,), edge)
    path = lengths.new_empty((batch, time))
    for t in reversed(range(time)):
        path[:, t] = (best[t].T + arrivals.index_select(0, following)).argmax(1)
        following = path[:, t].where(real[:, t], edge)
    return path.where(real, path.gather(1, lengths[:, None] - 1))
