"""Recurrent cells. Each is defined by its `step`; torch's fused loops accelerate those it knows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

import torch
from torch import Tensor, nn

from wordlab.errors import WordlabError, suggest
from wordlab.nn.linear import linear
from wordlab.nn.precision import full_precision, no_tf32, working_dtype
from wordlab.registry import registered

LARGEST_CARRIED = 20.0


class Cell(nn.Module):
    """One layer in one direction. A new cell sets `gates` and `vectors` and defines `step`.

    Attributes:
        gates: How many blocks of `hidden` rows the weight matrices have.
        vectors: How many vectors of size `hidden` the state holds, side by side. The first is the output.
        max_slope: For a cell of the form h = f(W h + U x), the largest f'; it bounds the gradient's flow.
    """

    gates: ClassVar[int] = 1
    vectors: ClassVar[int] = 1
    max_slope: ClassVar[float | None] = None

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

    def forward(self, inputs: Tensor, state: Tensor, weight: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
        """(time, batch, inputs) -> (time, batch, hidden) outputs, and each sequence's last state."""
        # Looked up by `step`, so that a subclass which changes the step loses the loop that would ignore it.
        fused = FUSED_LOOPS.get(type(self).step)
        # For a single step, setting the loop up pays only with an LSTM and as many rows as a beam search has.
        if fused and (len(inputs) > 1 or (fused is _fused_lstm and inputs.shape[1] >= 256)):
            return fused(self, inputs, state, weight, lengths)
        if len(inputs) > 1:  # Cast once for all steps. Across single steps, autocast's own cache does that.
            weight = weight.to(working_dtype(weight))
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
        known = CELLS.get(name, cell)  # A notebook may define the same class again.
        if (known.__module__, known.__qualname__) != (cell.__module__, cell.__qualname__):
            raise WordlabError(f"The cell name '{name}' is already taken by {known.__module__}.")
        CELLS[name] = cell
        return cell

    return add


def find_cell(name: str) -> type[Cell]:
    """The cell registered under a name."""
    if name not in CELLS:
        registered("model")  # Imports every plugin file, and with them their cells.
    if name not in CELLS:
        raise WordlabError(f"There is no cell called '{name}'. {suggest(name, CELLS)}")
    return CELLS[name]


@register_cell("elman")
class Elman(Cell):
    """h = tanh(W h + U x + b)."""

    max_slope = 1.0

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        return torch.tanh(drive + linear(state, weight))


@register_cell("elman_sigmoid")
class SigmoidElman(Cell):
    """h = sigmoid(W h + U x + b)."""

    max_slope = 0.25

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        return torch.sigmoid(drive + linear(state, weight))


@register_cell("elman_relu")
class ReluElman(Cell):
    """h = relu(W h + U x + b)."""

    max_slope = 1.0

    def step(self, drive: Tensor, state: Tensor, weight: Tensor) -> Tensor:
        return torch.relu(drive + linear(state, weight))

    def forward(self, inputs: Tensor, state: Tensor, weight: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
        # One large update can make W expand the state. Carried on from batch to batch, it would overflow
        # before the next updates had shrunk W again.
        if self.training and not state.requires_grad:
            state = state.clamp(max=LARGEST_CARRIED)
        return super().forward(inputs, state, weight, lengths)


@register_cell("irnn")
class IRNN(ReluElman):
    """A ReLU network whose W starts as the identity, and whose U starts small (Le et al., 2015)."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__(inputs, hidden)
        nn.init.eye_(self.state_weight)
        nn.init.normal_(self.input_weight, std=0.001)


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


def _torch_loop(
    loop: Callable[..., tuple[Tensor, ...]], inputs: Tensor, start: Tensor | list[Tensor], *weights: Tensor
) -> tuple[Tensor, ...]:
    """Runs one of torch's one-layer loops, given the input weights, the state weights and the bias."""
    parameters = [*weights, torch.zeros_like(weights[-1])]
    run = partial(loop, inputs, start, parameters, True, 1, 0.0, torch.is_grad_enabled(), False, False)
    if not inputs.is_cuda:
        return run()
    with (
        no_tf32(inputs),
        full_precision(inputs.device),  # or autocast would turn bfloat16 into float16
        warnings.catch_warnings(action="ignore", category=UserWarning),  # that it copies the weights into one block
    ):
        return run()


def _fused_lstm(
    cell: Cell, inputs: Tensor, state: Tensor, weight: Tensor, lengths: Tensor | None
) -> tuple[Tensor, Tensor]:
    dtype = working_dtype(weight)
    inputs, input_weight = inputs.to(dtype), cell.input_weight.to(dtype)
    if lengths is not None:
        # torch returns only the last step's memory. One more input marks the padding, and its weights
        # shut the input gate and open the forget gate, so the memory arrives there unchanged.
        padding = torch.arange(len(inputs), device=inputs.device)[:, None] >= lengths
        hold = input_weight.new_zeros(len(input_weight))
        hold[: cell.hidden].fill_(-1e4)
        hold[cell.hidden : 2 * cell.hidden].fill_(1e4)
        inputs = torch.cat([inputs, padding[..., None].to(dtype)], -1)
        input_weight = torch.cat([input_weight, hold[:, None]], 1)
    start = [part.contiguous() for part in state[None].to(dtype).chunk(2, -1)]
    outputs, _, memory = _torch_loop(torch.lstm, inputs, start, input_weight, weight.to(dtype), cell.bias.to(dtype))
    return outputs, torch.cat([_last(outputs, lengths), memory[0]], -1)


def _fused_simple(
    loop: Callable[..., tuple[Tensor, ...]],
    cell: Cell,
    inputs: Tensor,
    state: Tensor,
    weight: Tensor,
    lengths: Tensor | None,
) -> tuple[Tensor, Tensor]:
    tensors = inputs, state[None].contiguous(), cell.input_weight, weight, cell.bias
    outputs, _ = _torch_loop(loop, *(tensor.to(working_dtype(weight)) for tensor in tensors))
    return outputs, _last(outputs, lengths)


def _last(history: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return history[-1]
    return history[lengths - 1, torch.arange(len(lengths), device=lengths.device)]


FUSED_LOOPS: dict[Callable[..., Tensor], Callable[..., tuple[Tensor, Tensor]]] = {
    Elman.step: partial(_fused_simple, torch.rnn_tanh),
    ReluElman.step: partial(_fused_simple, torch.rnn_relu),
    GRU.step: partial(_fused_simple, torch.gru),
    LSTM.step: _fused_lstm,
}
