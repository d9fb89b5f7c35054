"""Recurrent cells. Each is defined by its `step`; torch's fused loops accelerate those it knows."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from wordlab.errors import WordlabError, suggest


class Cell(nn.Module):
    """One layer in one direction. A new cell sets `gates` and `vectors` and defines `step`.

    Attributes:
        gates: How many blocks of `hidden` rows the weight matrices have.
        vectors: How many vectors of size `hidden` the state holds, side by side. The first is the output.
    """

    gates: ClassVar[int] = 1
    vectors: ClassVar[int] = 1

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        bound = hidden**-0.5
        self.input_weight = nn.Parameter(torch.empty(self.gates * hidden, inputs).uniform_(-bound, bound))
        self.state_weight = nn.Parameter(torch.empty(self.gates * hidden, hidden).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(self.gates * hidden))

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        """The next state, (batch, vectors * hidden).

        Args:
            drive: The input's share of each gate with the bias, (batch, gates * hidden).
            state: The previous state.
            weight: `state_weight`, after any weight drop.
        """
        raise NotImplementedError

    def forward(
        self, inputs: Tensor, state: Tensor, weight: Tensor, lengths: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """(time, batch, inputs) -> (time, batch, hidden) outputs, and each sequence's last state."""
        states = []
        for drive in linear(inputs, self.input_weight, self.bias):
            state = self.step(drive, state, weight)
            states.append(state)
        history = torch.stack(states)
        return history[..., : self.hidden], _last(history, lengths)


CELLS: dict[str, type[Cell]] = {}
C = TypeVar("C", bound=type[Cell])


def register_cell(name: str) -> Callable[[C], C]:
    """Makes a `Cell` subclass available to every recurrent model as `model.cell=NAME`."""

    def add(cell: C) -> C:
        if name in CELLS:
            raise WordlabError(f"Two cells are named '{name}': {CELLS[name].__module__}, {cell.__module__}.")
        CELLS[name] = cell
        return cell

    return add


def find_cell(name: str) -> type[Cell]:
    """The cell registered under a name."""
    if name not in CELLS:
        raise WordlabError(f"Unknown cell '{name}'. {suggest(name, CELLS)}")
    return CELLS[name]


@register_cell("elman")
class Elman(Cell):
    """h = tanh(W h + U x + b)."""

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        return torch.tanh(drive + linear(state, weight))


@register_cell("irnn")
class IRNN(Cell):
    """h = relu(W h + U x + b), with W starting as the identity (Le et al., 2015)."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__(inputs, hidden)
        nn.init.eye_(self.state_weight)
        nn.init.normal_(self.input_weight, std=0.001)

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        return torch.relu(drive + linear(state, weight))


@register_cell("gru_cho")
class ChoGRU(Cell):
    """The original gated recurrent unit (Cho et al., 2014): the reset gate acts before the product."""

    gates = 3

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        sizes = [2 * self.hidden, self.hidden]
        (x_gates, x_new), (w_gates, w_new) = drive.split(sizes, -1), weight.split(sizes)
        reset, keep = torch.sigmoid(x_gates + linear(state, w_gates)).chunk(2, -1)
        return keep * state + (1 - keep) * torch.tanh(x_new + linear(reset * state, w_new))


@register_cell("gru")
class GRU(Cell):
    """torch's gated recurrent unit: the reset gate acts after the recurrent product."""

    gates = 3

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        x_reset, x_keep, x_new = drive.chunk(3, -1)
        h_reset, h_keep, h_new = linear(state, weight).chunk(3, -1)
        reset, keep = torch.sigmoid(x_reset + h_reset), torch.sigmoid(x_keep + h_keep)
        return keep * state + (1 - keep) * torch.tanh(x_new + reset * h_new)


@register_cell("lstm")
class LSTM(Cell):
    """Long short-term memory. The state is the output h, then the memory c."""

    gates = 4
    vectors = 2

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        output, memory = state.chunk(2, -1)
        write, keep, new, show = (drive + linear(output, weight)).chunk(4, -1)
        memory = keep.sigmoid() * memory + write.sigmoid() * new.tanh()
        return torch.cat([show.sigmoid() * memory.tanh(), memory], -1)

    def forward(
        self, inputs: Tensor, state: Tensor, weight: Tensor, lengths: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        input_weight = self.input_weight
        if lengths is not None:
            padding = torch.arange(len(inputs), device=inputs.device)[:, None] >= lengths
            inputs = torch.cat([inputs, padding[..., None].to(inputs.dtype)], -1)
            hold = input_weight.new_tensor([-1e4, 1e4, 0, 0]).repeat_interleave(self.hidden)
            input_weight = torch.cat([input_weight, hold[:, None]], 1)
        weights = [input_weight, weight, self.bias, torch.zeros_like(self.bias)]
        start = [part.contiguous() for part in state[None].chunk(2, -1)]
        outputs, _, memory = torch.lstm(inputs, start, weights, True, 1, 0.0, True, False, False)
        return outputs, torch.cat([_last(outputs, lengths), memory[0]], -1)


def _last(history: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return history[-1]
    return history[lengths - 1, torch.arange(len(lengths), device=lengths.device)]
