"""The fused step against autograd on the model's own loss, and the windows against brute force."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch

from wordlab.data.token_stream import TokenStream
from wordlab.kernels.sampling import alias_table, draw
from wordlab.kernels.word2vec import Windows
from wordlab.nn.objectives import HierarchicalSoftmax, huffman_paths
from wordlab.registry import lookup
from wordlab.text.vocabulary import LINE_END, Vocabulary

VOCAB = Vocabulary([f"w{n}" for n in range(12)], [90, 50, 40, 20, 11, 9, 8, 5, 5, 2, 1, 1])
RATE = 0.1


def make(name, **settings):
    torch.manual_seed(0)
    model = lookup("model", name)(VOCAB, **settings)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=weights.shape[1] ** -0.25)  # scores of about 1
    return model


def one_window(model, rng):
    """Only position 9 has any reach. With 12 words, rows repeat and negatives hit the target."""
    tokens = rng.integers(len(VOCAB), size=19).astype(np.int32)
    tokens[rng.choice([0, 6, 13])] = LINE_END
    left, right = np.zeros((2, 19), np.int32)
    left[9], right[9] = model.reach
    return Windows(tokens, left, right, rng.integers(len(VOCAB), size=(19, model.negatives)).astype(np.int32), tokens)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("skipgram", {"dim": 100}),
        ("skipgram", {"dim": 3, "window": 9, "negatives": 23}),
        ("skipgram", {"dim": 16, "window": 1, "negatives": 1, "side": "left"}),
        ("subword", {"dim": 100, "min_ngram": 2}),
        ("subword", {"dim": 100, "window": 2, "side": "left", "min_ngram": 1, "buckets": 7}),
        ("cbow", {"dim": 100}),
        ("cbow", {"dim": 9, "context": "sum", "side": "left"}),
    ],
)
def test_a_step_matches_autograd(name, settings, objective):
    rng = np.random.default_rng(0)
    for _ in range(10):
        model = make(name, objective=objective, **settings)
        windows = one_window(model, rng)
        model.loss(model.sampler.as_batch(windows, 1)).sum().backward()
        expected = [(weights - RATE * weights.grad).detach() for weights in model.parameters()]
        assert all(weights.grad.abs().max() > 1e-3 for weights in model.parameters())

        kernel = model.kernel()
        kernel.prepare()
        kernel.train(windows, RATE)
        for weights, wanted in zip(model.parameters(), expected, strict=True):
            torch.testing.assert_close(weights.detach(), wanted, atol=1e-4, rtol=0)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize("processor", ["haswell", "generic"])
def test_the_step_is_the_same_on_narrower_registers(processor, tmp_path):
    """AVX2, and 128-bit registers like Arm's."""
    script = """
import sys, numpy as np
from wordlab.kernels import word2vec as k
from wordlab.kernels.simd import as_rows, padded
rng = np.random.default_rng(0)
tables = [padded(20, 40), padded(20, 40)]
tables[0][:] = rng.normal(0, 0.3, tables[0].shape)
ids = rng.integers(20, size=(200, 6)).astype(np.int32)
windows = k.Windows(ids[:, 0].copy(), ids[:, 1] % 4, ids[:, 2] % 4, ids[:, 3:].copy(), ids[:, 0].copy())
tree = k.Tree(np.zeros((0, 0), np.int32), np.zeros((0, 0), np.int8))
k.train(*map(as_rows, tables), windows, tree, k.EACH, np.float32(0.05), k.make_scratch(40, 6, 4))
np.save(sys.argv[1], tables)
"""
    other = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, "native"], check=True)
    subprocess.run([sys.executable, "-c", script, "other"], check=True, env=os.environ | other)
    assert np.abs(np.load("native.npy")[1]).max() > 0.1
    np.testing.assert_allclose(np.load("other.npy"), np.load("native.npy"), atol=1e-4)


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_the_kernel_reports_the_torch_loss(objective):
    model = make("skipgram", objective=objective, dim=16)
    tokens, reach = np.arange(6, dtype=np.int32), np.array([4, 0, 0, 0, 0, 0], np.int32)
    windows = Windows(tokens, reach, reach, np.full((6, model.negatives), 7, np.int32), tokens)
    losses = model.loss(model.sampler.as_batch(windows, 1))
    kernel = model.kernel()
    kernel.prepare()
    assert kernel.train(windows, 0.0)[:2] == pytest.approx((losses.sum().item(), 4), rel=1e-5)


def test_full_softmax_has_the_closed_form_gradient():
    objective = make("skipgram", objective="softmax", dim=5).objective.double()
    hidden, outputs = torch.randn(1, 5, dtype=torch.float64, requires_grad=True), objective.output.weight
    (-objective(hidden, torch.tensor([3]), None)).sum().backward()
    torch.testing.assert_close(hidden.grad[0], outputs[3] - torch.softmax(outputs @ hidden[0], 0) @ outputs)


def test_negative_sampling_is_the_textbook_loss():
    objective = make("skipgram", dim=5).objective
    hidden, outputs = torch.randn(5), objective.output.weight
    expected = -torch.sigmoid(outputs[3] @ hidden).log() - torch.sigmoid(-outputs[[1, 4]] @ hidden).log().sum()
    torch.testing.assert_close(objective(hidden[None], torch.tensor([3]), torch.tensor([[1, 3, 4]]))[0], expected)


@pytest.mark.parametrize("size", [1, 2, 12])
def test_hierarchical_softmax_sums_to_one(size):
    objective = HierarchicalSoftmax(VOCAB.counts[:size], 5)
    torch.nn.init.normal_(objective.output.weight)
    losses = objective(torch.randn(1, 5).expand(size, 5), torch.arange(size), None)
    assert (-losses).exp().sum().item() == pytest.approx(1)


def test_huffman_codes_have_the_textbook_lengths():
    nodes, _ = huffman_paths(np.array([45, 16, 13, 12, 9, 5]))
    assert (nodes >= 0).sum(1).tolist() == [1, 3, 3, 3, 4, 4]


def test_negatives_follow_their_weights():
    weights, drawn = VOCAB.counts**0.75, np.empty(400_000, np.int32)
    draw(alias_table(weights), 1, drawn)
    np.testing.assert_allclose(np.bincount(drawn) / len(drawn), weights / weights.sum(), atol=2e-3)


def stream_of(ids):
    return TokenStream([np.array(ids, np.int32)], [*VOCAB.words, "rare"], VOCAB)


@pytest.mark.parametrize("rule", ["word2vec", "paper"])
def test_subsampling_keeps_each_word_with_its_chance(rule):
    model = make("cbow", subsample=0.01, subsample_rule=rule)
    stream = stream_of(np.tile(np.arange(12), 20_000))
    kept = np.bincount(model.sampler.sample(stream, (0, len(stream), 0)).tokens) / 20_000
    ratio = 0.01 * VOCAB.counts.sum() / VOCAB.counts
    np.testing.assert_allclose(kept, np.minimum(1, np.sqrt(ratio) + ratio * (rule == "word2vec")), atol=0.012)


@pytest.mark.parametrize(
    ("name", "side", "predicts"),
    [
        ("skipgram", "both", lambda given, predicted: True),
        ("skipgram", "left", lambda given, predicted: predicted < given),
        ("cbow", "left", lambda given, predicted: given < predicted),
    ],
)
def test_pairs_stay_in_their_line_and_fade_with_distance(name, side, predicts):
    """Word n stands at position n. The rare word 12 is dropped first, and batches cut through lines."""
    lines, repeats = [[0, 1, 2, 12, 3, 4], [5], [6, 7, 8, 9, 10, 11]], 1200
    model = make(name, window=3, side=side, subsample=0)
    stream = stream_of([word for line in lines for word in [*line, LINE_END]] * repeats)
    found = Counter()
    for batch in model.batches(stream, 50):
        rows, places = batch.mask.nonzero(as_tuple=True)
        found.update(zip(batch.context[rows, places].tolist(), batch.centre[rows].tolist(), strict=True))
    expected = {
        (given, predicted): (4 - abs(given - predicted)) / 3
        for line in lines
        for given in line
        for predicted in line
        if 12 not in (given, predicted) and 0 < abs(given - predicted) <= 3 and predicts(given, predicted)
    }
    assert {pair: count / repeats for pair, count in found.items()} == pytest.approx(expected, abs=0.05)
    assert {found[pair] for pair, chance in expected.items() if chance == 1} == {repeats}
