"""Float32 products through oneDNN, which on AMD processors has twice the speed of torch's default."""

import torch
from torch import Tensor, nn

from wordlab.nn.precision import working_dtype

FEWEST_ROWS = 16  # Below this, setting the product up costs more than it saves.
MOST_COLUMNS = 8192  # With far more, oneDNN can be several times slower.


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """(m, k) and (n, k) -> left @ right.T + bias, with no gradient."""
    if not (left.is_cpu and left.dtype == torch.float32 and torch.backends.mkldnn.is_available() and right.numel()):
        return nn.functional.linear(left, right, bias)
    if not right.T.is_contiguous():  # With gaps between its rows, oneDNN would run a thousand times slower.
        right = right.contiguous()
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`, faster on a CPU where no gradient is recorded."""
    few_rows = inputs.numel() < FEWEST_ROWS * weight.shape[1]
    if torch.is_grad_enabled() or few_rows or not weight.is_cpu or working_dtype(weight) != torch.float32:
        return nn.functional.linear(inputs, weight, bias)
    spans = [slice(start, start + MOST_COLUMNS) for start in range(0, len(weight), MOST_COLUMNS)]
    blocks = [product(inputs, weight[span], None if bias is None else bias[span]) for span in spans]
    return torch.cat(blocks, -1) if len(blocks) > 1 else blocks[0]


class Linear(nn.Linear):
    """`nn.Linear` on the faster `linear`."""

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)
