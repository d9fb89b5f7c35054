"""Optimizers and learning-rate schedules, made from their config groups."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from wordlab.settings import Fraction, NonNegativeInt

OPTIMIZERS: dict[str, Any] = {
    name.lower(): cls
    for name, cls in vars(torch.optim).items()
    if isinstance(cls, type) and issubclass(cls, Optimizer) and cls is not Optimizer
}


def make_optimizer(model: nn.Module, config: Mapping[str, Any], loss_scaling: bool = False) -> Optimizer:
    settings = dict(config)
    optimizer = OPTIMIZERS[settings.pop("name")]
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    # torch's fused steps make one pass over memory, but refuse sparse gradients, and clipping under loss scaling.
    if (
        "fused" in inspect.signature(optimizer).parameters
        and all(p.is_cpu or (p.is_cuda and optimizer is not torch.optim.Adagrad) for p in parameters)
        and not loss_scaling
        and not any(getattr(module, "sparse", False) for module in model.modules())
        and not settings.get("foreach")
    ):
        settings.setdefault("fused", True)
    return optimizer(parameters, **settings)


class Constant:
    """A rate that rises over the first `warmup` share of the steps. Subclasses then let it fall."""

    def __init__(self, *, warmup: Fraction = 0.0) -> None:
        self.warmup = warmup

    def left(self, progress: float) -> float:
        """The share of the peak rate that is left after a share of the steps that follow the warm-up."""
        return 1.0

    def attach(
        self, optimizer: Optimizer, steps: int, monitor: str | None, mode: Literal["min", "max"]
    ) -> dict[str, Any]:
        rising = int(self.warmup * steps)

        def factor(step: int) -> float:
            if step < rising:
                return (step + 1) / rising
            return self.left(min(1.0, (step - rising) / max(1, steps - rising)))

        return {"scheduler": LambdaLR(optimizer, factor), "interval": "step"}


class Linear(Constant):
    def left(self, progress: float) -> float:
        return 1 - progress


class Cosine(Constant):
    def left(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


class Plateau:
    """Multiplies the rate by `factor` once the validation score has stalled for more than `patience` epochs."""

    def __init__(self, *, factor: Fraction = 0.25, patience: NonNegativeInt = 0) -> None:
        self.factor = factor
        self.patience = patience

    def attach(
        self, optimizer: Optimizer, steps: int, monitor: str | None, mode: Literal["min", "max"]
    ) -> dict[str, Any]:
        scheduler = ReduceLROnPlateau(optimizer, mode, self.factor, self.patience, threshold=0)
        return {"scheduler": scheduler, "monitor": monitor, "interval": "epoch", "strict": False}


SCHEDULES: dict[str, Any] = {"constant": Constant, "linear": Linear, "cosine": Cosine, "plateau": Plateau}
