"""The recurrent stack that language models, taggers and translators share."""

from typing import cast

import torch
from torch import Tensor, nn

from wordlab.nn.cells import Cell, find_cell
from wordlab.nn.dropout import dropout


class Recurrent(nn.Module):
    """Layers of one kind of cell, reading in one direction or both.

    The state is one tensor, (layers * directions, batch, state_size), ordered by layer and then direction.
    Its first `hidden` columns are the cell's output; an LSTM's memory follows them.

    Args:
        cell: A registered cell's name.
        inputs: Size of an input vector.
        hidden: Size of one direction's output.
        layers: How many layers are stacked.
        bidirectional: Whether each layer also reads from right to left.
        dropout: Dropout between layers.
        weight_drop: Dropout on the recurrent weights, drawn once for each call.
    """

    def __init__(
        self,
        cell: str,
        inputs: int,
        hidden: int,
        *,
        layers: int = 1,
        bidirectional: bool = False,
        dropout: float = 0.0,
        weight_drop: float = 0.0,
    ) -> None:
        super().__init__()
        kind = find_cell(cell)
        self.hidden, self.layers, self.directions = hidden, layers, 1 + bidirectional
        self.dropout, self.weight_drop = dropout, weight_drop
        self.output_size, self.state_size = self.directions * hidden, kind.vectors * hidden
        sizes = [inputs] + [self.output_size] * (layers - 1)
        self.cells = nn.ModuleList(kind(size, hidden) for size in sizes for _ in range(self.directions))

    def forward(
        self, inputs: Tensor, state: Tensor | None = None, lengths: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """(batch, time, inputs) -> (batch, time, output_size) outputs, and the state after them.

        Args:
            inputs: The sequences, padded on the right with any finite values.
            state: The state to start from; zeros if None.
            lengths: (batch,) true lengths, each at least 1. Padding then changes no result, its
                outputs are zero, and the state is the one after each sequence's own last step.
        """
        batch, time, _ = inputs.shape
        if state is None:
            state = inputs.new_zeros(len(self.cells), batch, self.state_size)
        if lengths is not None:
            lengths = lengths.to(inputs.device)
        steps = inputs.transpose(0, 1)
        finals: list[Tensor] = []
        for layer in range(self.layers):
            if layer:
                steps = dropout(steps, self.dropout, self.training)
            first = layer * self.directions
            outputs, final = self._run(first, steps, state, lengths)
            finals.append(final)
            if self.directions == 2:
                backward, final = self._run(first + 1, _reverse(steps, lengths), state, lengths)
                outputs = torch.cat([outputs, _reverse(backward, lengths)], -1)
                finals.append(final)
            steps = outputs
        if lengths is not None:
            steps = steps * (torch.arange(time, device=steps.device)[:, None] < lengths)[..., None]
        return steps.transpose(0, 1), torch.stack(finals)

    def step(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """One time step: (batch, inputs) -> (batch, hidden) outputs, and the next state."""
        outputs, state = self(inputs[:, None], state)
        return outputs[:, 0], state

    def summary(self, state: Tensor) -> Tensor:
        """The top layer's last outputs, both directions side by side: (batch, output_size)."""
        return state[-self.directions :, :, : self.hidden].transpose(0, 1).flatten(1)

    def _run(self, index: int, steps: Tensor, state: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
        cell = cast(Cell, self.cells[index])
        weight = dropout(cell.state_weight, self.weight_drop, self.training)
        return cell(steps, state[index], weight, lengths)


def _reverse(steps: Tensor, lengths: Tensor | None) -> Tensor:
    """Turns each sequence of (time, batch, size) around within its length; the padding stays last."""
    if lengths is None:
        return steps.flip(0)
    time, batch, _ = steps.shape
    source = (lengths - 1 - torch.arange(time, device=steps.device)[:, None]) % time
    rows = source * batch + torch.arange(batch, device=steps.device)
    return steps.flatten(0, 1).index_select(0, rows.flatten()).view(steps.shape)
