import pytest
import torch

from wordlab.nn.dropout import dropout


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_drops_at_the_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(50_001, 4), rate, training=True)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.max() == pytest.approx(1 / (1 - rate), rel=1e-3)


def test_a_shared_mask_is_the_same_along_its_axis_only():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(2, 5, 100), 0.5, training=True, shared=1)
    assert (dropped == dropped[:, :1]).all()
    assert (dropped[0] != dropped[1]).any()


def test_does_nothing_outside_training():
    assert dropout(torch.ones(100), 0.5, training=False).eq(1).all()
