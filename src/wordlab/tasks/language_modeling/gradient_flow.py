"""How much of a gradient survives the way back through time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from wordlab.errors import WordlabError
from wordlab.nn.cells import Cell
from wordlab.reports.panels import Lines
from wordlab.tasks.language_modeling.sampling import sample

if TYPE_CHECKING:
    from wordlab.tasks.language_modeling.model import LanguageModel

PASSAGES = 16
WARM_UP = 10  # Tokens read before measuring, so that the state is a typical one.


@dataclass(frozen=True)
class Flow:
    """One recurrent layer's gradient flow.

    Attributes:
        layer: Its place in the stack, from 1.
        norms: The norm of dh_t/dh_k at each distance t - k from 0 on.
        bound: For an Elman layer, |W| max|f'|: no norm exceeds this to the power of the distance.
    """

    layer: int
    norms: list[float]
    bound: float | None


def recurrent_cells(model: nn.Module) -> list[Cell]:
    return [module for module in model.modules() if isinstance(module, Cell)]


@torch.inference_mode(False)
def gradient_flow(model: "LanguageModel", distance: int = 50) -> list[Flow]:
    """Measures each recurrent layer on text that the model itself writes, so that no data is needed."""
    cells = recurrent_cells(model)
    if not cells:
        raise WordlabError(f"Gradient flow is measured in recurrent layers, and {model.name} has none.")
    generator = torch.Generator().manual_seed(0)
    start = torch.full((PASSAGES, 1), model.symbols.line_end, device=cells[0].bias.device)
    text = sample(model, start, WARM_UP + distance, generator)

    inputs: dict[nn.Module, Tensor] = {}
    hooks = [cell.register_forward_pre_hook(lambda cell, args: inputs.update({cell: args[0]})) for cell in cells]
    with torch.no_grad():
        model(text, None)
    for hook in hooks:
        hook.remove()
    return [
        Flow(layer, jacobian_norms(cell, inputs[cell], generator)[: distance + 1], _bound(cell))
        for layer, cell in enumerate(cells, start=1)
    ]


@torch.enable_grad()
def jacobian_norms(cell: Cell, inputs: Tensor, generator: torch.Generator) -> list[float]:
    """The norm of the last output's derivative by each state, latest first, for (time, batch, size) inputs.

    It is the root mean square length that a random unit gradient has on arrival. That estimates the
    Frobenius norm divided by sqrt(hidden), in one backward pass instead of one for each unit.
    """
    states = [inputs.new_zeros(inputs.shape[1], cell.vectors * cell.hidden, requires_grad=True)]
    for drive in linear(inputs, cell.input_weight, cell.bias):
        states.append(cell.step(drive, states[-1], cell.state_weight))
    output = states[-1][:, : cell.hidden]
    signs = torch.randint(2, output.shape, generator=generator).to(output) * 2 - 1
    gradients = torch.stack(torch.autograd.grad(output, states[::-1], signs))
    return (gradients.double().square().sum(-1).mean(-1) / cell.hidden).sqrt().tolist()


def flow_chart(flows: Mapping[str, Flow]) -> Lines:
    """Norm against distance, with a line for each named layer."""
    series = {name: list(enumerate(flow.norms)) for name, flow in flows.items()}
    note = "The share of a gradient that arrives a number of tokens earlier: the norm of ∂hₜ/∂hₖ."
    return Lines("Gradient flow", "tokens back", "norm", series, log=True, note=note)


def _bound(cell: Cell) -> float | None:
    if cell.max_slope is None:
        return None
    return cell.max_slope * torch.linalg.matrix_norm(cell.state_weight.detach(), 2).item()
