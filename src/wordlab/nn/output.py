"""The softmax over a vocabulary that language models and translators share."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from wordlab.nn.precision import full_precision


class OutputLayer(nn.Module):
    """Features -> a distribution over words."""

    def __init__(self, features: int, words: int, *, tied: nn.Embedding | None = None) -> None:
        super().__init__()
        self.weight = tied.weight if tied else nn.Parameter(torch.empty(words, features).uniform_(-0.1, 0.1))
        self.bias = nn.Parameter(torch.zeros(words))

    def losses(self, features: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """(..., features) and (...) ids -> (...) cross-entropies, for training."""
        logits = linear(features, self.weight, self.bias).flatten(0, -2).float()
        losses = cross_entropy(logits, targets.flatten(), reduction="none", label_smoothing=smoothing)
        return losses.view(targets.shape)

    def log_probs(self, features: Tensor) -> Tensor:
        """(..., features) -> (..., words) log-probabilities, in full precision."""
        with full_precision(features.device):
            return linear(features.to(self.weight.dtype), self.weight, self.bias).log_softmax(-1)

    def score(self, features: Tensor, targets: Tensor) -> Tensor:
        """(..., features) and (...) ids -> (...) log-probabilities of the targets, in full precision."""
        return self.log_probs(features).gather(-1, targets[..., None])[..., 0]
