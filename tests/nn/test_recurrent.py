import pytest
import torch
from torch import nn

from wordlab.errors import WordlabError
from wordlab.nn.cells import LSTM, find_cell, register_cell
from wordlab.nn.recurrent import Recurrent

CELLS = ["elman", "elman_sigmoid", "elman_relu", "irnn", "gru", "gru_cho", "lstm"]
close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def stack(cell, **options):
    rnn = Recurrent(cell, 5, 6, layers=2, **options)
    for parameter in rnn.parameters():
        nn.init.uniform_(parameter, -0.5, 0.5)
    return rnn


@pytest.mark.parametrize(("cell", "peer"), [("elman", nn.RNN), ("gru", nn.GRU), ("lstm", nn.LSTM)])
def test_padded_bidirectional_stack_equals_torchs_packed_one(cell, peer):
    ours, theirs = stack(cell, bidirectional=True), peer(5, 6, 2, bidirectional=True, batch_first=True)
    for own, weights in zip(ours.cells, theirs.all_weights, strict=True):
        for weight, value in zip(weights, [*own.parameters(), torch.zeros_like(own.bias)], strict=True):
            weight.data.copy_(value)
    inputs, lengths = torch.randn(3, 7, 5, requires_grad=True), torch.tensor([3, 7, 1])

    outputs, state = ours(inputs, lengths=lengths)
    packed, final = theirs(nn.utils.rnn.pack_padded_sequence(inputs, lengths, True, enforce_sorted=False))
    expected = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0]
    final = torch.cat(final, -1) if cell == "lstm" else final

    close((outputs, state), (expected, final))
    close(ours.summary(state), torch.cat([final[2, :, :6], final[3, :, :6]], -1))
    close(
        torch.autograd.grad(outputs.square().sum() + state.square().sum(), inputs),
        torch.autograd.grad(expected.square().sum() + final.square().sum(), inputs),
    )


@pytest.mark.parametrize("cell", CELLS)
def test_padding_changes_nothing(cell):
    rnn, inputs = stack(cell, bidirectional=True), torch.randn(2, 6, 5)
    outputs, state = rnn(inputs, lengths=torch.tensor([6, 2]))
    close((outputs[1:, :2], state[:, 1:]), rnn(inputs[1:, :2]))
    assert not outputs[1, 2:].any()


@pytest.mark.parametrize("cell", CELLS)
def test_a_sequence_equals_its_single_steps_with_their_gradients(cell):
    rnn, inputs = stack(cell).double(), torch.randn(2, 6, 5).double()
    state = start = torch.randn(2, 2, rnn.state_size).double()
    steps = []
    for step in inputs.unbind(1):
        output, state = rnn.step(step, state)
        steps.append(output)
    outputs, final = rnn(inputs, start)
    close((outputs, final), (torch.stack(steps, 1), state))
    close(*(torch.autograd.grad(end.sum(), list(rnn.parameters())) for end in (final, state)))


def test_chos_gru_resets_before_the_product():
    cell = stack("gru_cho").cells[0]
    x, h = torch.randn(5), torch.randn(6)
    (w_r, w_z, w), (u_r, u_z, u), (b_r, b_z, b) = (parameter.chunk(3) for parameter in cell.parameters())
    r, z = torch.sigmoid(w_r @ x + u_r @ h + b_r), torch.sigmoid(w_z @ x + u_z @ h + b_z)
    expected = z * h + (1 - z) * torch.tanh(w @ x + u @ (r * h) + b)
    close(cell(x[None, None], h[None], cell.state_weight, None)[1][0], expected)


def test_a_new_irnn_keeps_its_state_when_there_is_no_input():
    state = torch.rand(1, 2, 6)
    close(Recurrent("irnn", 5, 6)(torch.zeros(2, 30, 5), state)[1], state)


@pytest.mark.parametrize("cell", CELLS)
def test_bfloat16_stays_near_float32(cell):
    rnn, inputs, lengths = stack(cell, bidirectional=True), torch.randn(2, 4, 5), torch.tensor([4, 2])
    with torch.autocast("cpu", torch.bfloat16):
        outputs, _ = rnn(inputs, lengths=lengths)
    close(outputs.float(), rnn(inputs, lengths=lengths)[0], atol=0.05, rtol=0.05)


def test_weight_drop_acts_in_training_only_and_spares_dropped_weights_a_gradient():
    rnn, inputs = Recurrent("lstm", 5, 40, weight_drop=0.5), torch.randn(2, 4, 5)
    rnn(inputs)[0].sum().backward()
    assert (rnn.cells[0].state_weight.grad == 0).float().mean() == pytest.approx(0.5, abs=0.03)
    close(rnn.eval()(inputs), rnn(inputs))


def test_a_plugins_step_is_used_even_if_its_base_has_a_fused_loop(monkeypatch):
    monkeypatch.setattr("wordlab.nn.cells.CELLS", {})

    @register_cell("counter")
    class Counter(LSTM):
        def step(self, drive, state, weight):
            return state + 1

    outputs, _ = Recurrent("counter", 5, 1)(torch.randn(1, 3, 5))
    assert outputs.flatten().tolist() == [1, 2, 3]
    with pytest.raises(WordlabError, match="already taken"):
        register_cell("counter")(LSTM)


def test_a_mistyped_cell_gets_a_suggestion():
    with pytest.raises(WordlabError, match="Did you mean lstm"):
        find_cell("lsmt")
