"""The softmax over a vocabulary that language models and translators share."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wordlab.nn.linear import linear, product
from wordlab.nn.precision import full_precision, working_dtype

SCORED_TOKENS, SCORED_WORDS = 512, 1024  # The block of logits held at once when scoring: 2 MB.


class OutputLayer(nn.Module):
    """A linear map from features to words, and the softmax over them.

    Args:
        features: Size of a feature vector.
        words: Size of the vocabulary.
        tied: An embedding of that shape whose matrix serves as the weights.
    """

    def __init__(self, features: int, words: int, *, tied: nn.Embedding | None = None) -> None:
        super().__init__()
        self.weight = tied.weight if tied else nn.Parameter(torch.empty(words, features).uniform_(-0.1, 0.1))
        self.bias = nn.Parameter(torch.zeros(words))

    def losses(self, features: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """(..., features) and (...) ids -> (...) cross-entropies for training, in autocast's precision."""
        rows, ids = features.flatten(0, -2), targets.flatten()
        if self._has_kernel(working_dtype(self.weight)):
            losses = _FusedCrossEntropy.apply(rows, self.weight, self.bias, ids, smoothing)
        else:
            logits = linear(rows, self.weight, self.bias)
            losses = cross_entropy(logits, ids, reduction="none", label_smoothing=smoothing)
        return losses.view(targets.shape)

    def log_probs(self, features: Tensor) -> Tensor:
        """(..., features) -> (..., words) log-probabilities, in full precision."""
        with full_precision(features.device):
            logits = linear(features.to(self.weight.dtype), self.weight, self.bias)
            # In place where it can be: a beam search's logits are too large for the cache.
            return logits.log_softmax(-1) if logits.requires_grad else torch.log_softmax(logits, -1, out=logits)

    @torch.no_grad()
    def score(self, features: Tensor, targets: Tensor) -> Tensor:
        """(..., features) and (...) ids -> (...) log-probabilities of those ids, in full precision."""
        rows, ids = features.flatten(0, -2).to(self.weight.dtype), targets.flatten()
        with full_precision(features.device):
            normalisers = torch.cat([self._log_normaliser(block) for block in rows.split(SCORED_TOKENS)])
            chosen = (rows * self.weight[ids]).sum(-1) + self.bias[ids]
        return (chosen - normalisers).clamp_(max=0).view(targets.shape)

    def _log_normaliser(self, rows: Tensor) -> Tensor:
        if not self._has_kernel(rows.dtype):
            return linear(rows, self.weight, self.bias).logsumexp(-1)
        # Summed in place: small results kept between the large blocks would make the heap grow at each one.
        result = torch.full((len(rows),), -math.inf, dtype=torch.float64)
        for weight, bias in zip(self.weight.split(SCORED_WORDS), self.bias.split(SCORED_WORDS), strict=True):
            peak, total = _exponentiate(product(weight, rows), bias)
            torch.logaddexp(result, total.log_().add_(peak), out=result)
        return result.to(rows.dtype)

    def _has_kernel(self, dtype: torch.dtype) -> bool:
        return self.weight.is_cpu and dtype in (torch.float32, torch.bfloat16)


class _FusedCrossEntropy(torch.autograd.Function):
    """`cross_entropy(linear(...))` with one (words, tokens) matrix, rewritten in place into its own gradient.

    The gradient of a token's loss by its logits is softmax - target. The matrix holds that times the
    softmax's denominator, which `backward` divides out of the small (tokens, features) factors instead.
    """

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        dtype = working_dtype(weight)
        with full_precision(features.device):
            low_weight = weight.to(dtype)
            matrix = product(low_weight, features.to(dtype))
            at_targets = targets, torch.arange(len(targets))
            wanted = matrix[at_targets] + bias[targets]
            peak, total = _exponentiate(matrix, bias)
            matrix[at_targets] = (matrix[at_targets] - (1 - smoothing) * total).to(dtype)
            if smoothing:
                wanted = wanted.lerp(features.float() @ weight.mean(0) + bias.mean(), smoothing)
                matrix -= (smoothing / len(weight) * total).to(dtype)
        ctx.save_for_backward(matrix, features, low_weight, total)
        return peak + total.log() - wanted

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        matrix, features, weight, total = ctx.saved_tensors
        scale = (gradient / total)[:, None]
        with full_precision(features.device):
            by_features = product(weight.T, matrix.T).T * scale
            # The bias is the weight of one more feature that is always 1.
            by_words = product(matrix, torch.cat([features * scale, scale], 1).to(matrix.dtype).T)
        return by_features, by_words[:, :-1], by_words[:, -1], None, None


def _exponentiate(logits: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    from wordlab.kernels.softmax import exponentiate  # here, so that translating and generating need no Numba

    stored = logits.view(torch.uint16) if logits.dtype == torch.bfloat16 else logits
    threads = torch.get_num_threads()
    peak, total = exponentiate(stored.numpy(), bias.detach().numpy(), threads)
    if torch.get_num_threads() != threads:  # Numba shares torch's OpenMP threads, and resets them on first use.
        torch.set_num_threads(threads)
    return torch.from_numpy(peak), torch.from_numpy(total)
