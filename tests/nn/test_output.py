import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, linear

from wordlab.kernels.softmax import exponentiate
from wordlab.nn.linear import MOST_COLUMNS, Linear
from wordlab.nn.output import SCORED_TOKENS, OutputLayer

close = torch.testing.assert_close


def problem(words, tokens, scale=1.0):
    torch.manual_seed(0)
    layer = OutputLayer(12, words)
    torch.nn.init.normal_(layer.bias)
    return layer, (scale * torch.randn(tokens, 12)).requires_grad_(), torch.randint(words, (tokens,))


def exact_logits(layer, features):
    return linear(features.double(), layer.weight.double(), layer.bias.double())


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-5), (True, 2e-2)])
@pytest.mark.parametrize("tokens", [1, 37])
def test_fused_losses_and_gradients_match_autograd(smoothing, bf16, tolerance, tokens):
    layer, features, targets = problem(301, tokens, scale=5)
    weights, inputs = torch.randn(tokens), [features, layer.weight, layer.bias]
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        losses = layer.losses(features, targets, smoothing)
    expected = cross_entropy(exact_logits(layer, features), targets, reduction="none", label_smoothing=smoothing)
    ours = [losses, *torch.autograd.grad(losses, inputs, weights)]
    theirs = [expected, *torch.autograd.grad(expected, inputs, weights.double())]
    for own, true in zip(ours, theirs, strict=True):
        assert (own - true).norm() < tolerance * true.norm()


@pytest.mark.parametrize("scale", [1, 1000])
def test_scores_are_exact_across_blocks_even_under_autocast(scale):
    layer, features, targets = problem(MOST_COLUMNS + 3, SCORED_TOKENS + 5, scale)
    expected = exact_logits(layer, features).detach().log_softmax(-1).float()
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        close(layer.score(features, targets), expected[range(len(targets)), targets], atol=1e-5, rtol=1e-5)
        close(layer.log_probs(features[:30]), expected[:30], atol=1e-4 * scale, rtol=1e-5)


def test_a_weight_that_is_nan_makes_the_loss_nan():
    layer, features, targets = problem(50, 4)
    layer.weight.data[7, 0] = torch.nan
    assert layer.losses(features, targets).isnan().all()


@pytest.mark.parametrize("threads", [1, 2])
def test_many_tiny_terms_still_count_beside_a_large_one(threads):
    logits = np.full((200_001, 3), -18, np.float32)
    logits[0] = 0
    torch_threads = torch.get_num_threads()
    peak, total = exponentiate(logits, np.zeros(len(logits), np.float32), threads)
    torch.set_num_threads(torch_threads)
    assert peak.tolist() == [0, 0, 0]
    assert total == pytest.approx(1 + 200_000 * np.exp(-18), rel=2e-6)


@pytest.mark.parametrize("shape", [(40,), (5, 9), (2,)])
def test_linear_gives_torchs_result_without_a_gradient_too(shape):
    layer, inputs = Linear(12, 7), torch.randn(*shape, 24)[..., :12]
    expected = linear(inputs, layer.weight, layer.bias).detach()
    with torch.no_grad():
        close(layer(inputs), expected)
