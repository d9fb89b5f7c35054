"""The Triton kernels against autograd on each model's own loss, and the device's random choices."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from wordlab.data.token_stream import TokenStream
from wordlab.kernels.word2vec import Windows
from wordlab.registry import lookup
from wordlab.text.vocabulary import LINE_END, Vocabulary

VOCAB = Vocabulary([f"w{n}" for n in range(12)], [90, 50, 40, 20, 11, 9, 8, 5, 5, 2, 1, 1])
RATE = 0.01


@pytest.fixture
def close(gpu):
    """A real device multiplies in TF32."""

    def check(found, wanted):
        error = (found.cpu() - wanted).norm() / wanted.norm()
        assert error < (5e-3 if gpu == "real" else 1e-4)

    return check


def stream_of(ids):
    return TokenStream([np.array(ids, np.int32)], [*VOCAB.words, "rare"], VOCAB)


def make(name, vocab=VOCAB, **settings):
    """A model on the CPU, and its copy's kernel on the GPU."""
    torch.manual_seed(0)
    model = lookup("model", name)(vocab, **settings)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=max(weights.shape[1], 16) ** -0.25)  # scores of about 1
    kernel = deepcopy(model).to("cuda").kernel().for_gpu()
    kernel.batches(stream_of([0, 1]), None)
    return model, kernel


def loss_of_tile(model, tiles, tile):
    """The model's loss on one tile's windows, averaged over every way to take its negatives in turn."""
    tokens, lines, radii = (
        tensor[: int(tiles.length)].cpu().numpy() for tensor in (tiles.tokens, tiles.lines, tiles.radii)
    )
    radii = radii * (np.arange(len(radii)) // 16 == tile)
    breaks = np.flatnonzero(np.diff(lines)) + 1
    tokens, radii = np.insert(tokens, breaks, LINE_END), np.insert(radii, breaks, 0)
    shared, total, predictions = tiles.negatives[tile].cpu().numpy(), 0, 0
    for shift in range(len(shared)):
        negatives = np.tile(np.resize(np.roll(shared, shift), model.negatives), (len(tokens), 1))
        windows = Windows(tokens, *(np.minimum(radii, reach) for reach in model.reach), negatives, tokens)
        losses = model.loss(model.sampler.as_batch(windows, 1))
        total, predictions = total + losses.sum() / len(shared), len(losses)
    return total, predictions


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("skipgram", {"dim": 100}),
        ("skipgram", {"dim": 3, "window": 9, "negatives": 23}),
        ("skipgram", {"dim": 130, "window": 1, "negatives": 1, "side": "left"}),
        ("cbow", {"dim": 300}),
        ("cbow", {"dim": 9, "context": "sum", "side": "left"}),
    ],
)
def test_word2vec_matches_autograd(name, settings, close):
    """Three tiles, one after another. With 12 words, rows repeat and negatives hit the target."""
    model, kernel = make(name, subsample=0, **settings)
    start = deepcopy(model)
    kernel.prepare()
    kernel.capacity = 1
    text = np.random.default_rng(0).integers(len(VOCAB), size=45).astype(np.int32)
    text[[5, 7, 18, 30]] = LINE_END
    tiles = kernel.draw(torch.tensor(text, device="cuda"), seed=1)
    reported = kernel.train_tiles(tiles, RATE)

    rates = torch.stack([tiles.source_limits, tiles.target_limits]).cpu().clamp(max=RATE)
    assert rates.max() == RATE
    for tile in range(3):
        loss, predictions = loss_of_tile(model, tiles, tile)
        if tile == 0:
            close(reported[:2], torch.tensor([loss.item(), predictions]))
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        for weights, gradient, rate in zip(model.parameters(), gradients, rates, strict=True):
            weights.data -= rate[:, None] * gradient
    for found, wanted, first in zip(kernel.model.parameters(), model.parameters(), start.parameters(), strict=True):
        close(found.detach().cpu() - first.detach(), (wanted - first).detach())


def test_the_programs_share_out_every_tile_once(close):
    """With a rate so low that the order makes no difference."""
    changes = []
    for programs in (1, 4):
        _, kernel = make("skipgram", dim=8, subsample=0)
        kernel.prepare()
        kernel.capacity, output = programs, kernel.model.objective.output.weight.data.zero_()
        kernel.train_tiles(kernel.draw(torch.arange(150, dtype=torch.int32, device="cuda") % 12, seed=0), 1e-9)
        changes.append(output.cpu() * 1e9)
    close(*changes)


def test_the_device_draws_each_choice_with_its_chance():
    _, kernel = make("cbow", subsample=0.01, window=3)
    kernel.prepare()
    line, repeats = [*range(12), -2, LINE_END], 20_000
    tiles = kernel.draw(torch.tensor(line * repeats, dtype=torch.int32, device="cuda"), seed=0)
    tokens, lines, radii = (
        tensor[: int(tiles.length)].cpu().numpy() for tensor in (tiles.tokens, tiles.lines, tiles.radii)
    )
    ratio = 0.01 * VOCAB.counts.sum() / VOCAB.counts
    np.testing.assert_allclose(np.bincount(tokens) / repeats, np.minimum(1, np.sqrt(ratio) + ratio), atol=0.012)
    assert ((np.diff(tokens) <= 0) == (np.diff(lines) == 1)).all()  # the last word is always kept
    np.testing.assert_allclose(np.bincount(radii) / len(radii), [0, 1 / 3, 1 / 3, 1 / 3], atol=0.01)
    negatives, weights = tiles.negatives.cpu().numpy().ravel(), VOCAB.counts**0.75
    np.testing.assert_allclose(np.bincount(negatives) / len(negatives), weights / weights.sum(), atol=2e-3)


def test_a_corpus_larger_than_the_memory_streams_to_the_same_result(close, monkeypatch):
    """Four pieces of 124 bytes, and the empty one that compiles the kernel."""
    results = []
    for free, kept in ((2**30, 5), (1200, 3)):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device, free=free: (free, free))
        _, kernel = make("skipgram", dim=8, subsample=0)
        batches = kernel.batches(stream_of(np.arange(120) % 13), 30)
        kernel.prepare()
        kernel.capacity = 1
        assert sum(kernel.step(batch, RATE, threads=2)[1] for batch in [*batches, *batches]) == 240
        assert len(kernel.shelf.kept) == kept
        results.append(kernel.model.embedding.weight.detach().cpu())
    close(*results)


@pytest.mark.parametrize("programs", [1, 4, 8])
def test_a_word_that_fills_a_step_moves_no_further_for_more_tiles_in_flight(programs):
    """The vocabulary calls it rare. At the start its output row is 0, so each pair pulls that by half an input row."""
    model, kernel = make("skipgram", dim=8, subsample=0, window=1)
    kernel.prepare()
    kernel.capacity, output = programs, kernel.model.objective.output.weight.data.zero_()
    kernel.model.embedding.weight.data.fill_(1e-3)
    tiles = kernel.draw(torch.full((16 * programs,), 11, dtype=torch.int32, device="cuda"), seed=0)
    tiles.source_limits.zero_()  # so that the order of the tiles makes no difference
    kernel.train_tiles(tiles, 0.05)
    pairs, noise = 2 * (16 * programs - 1), model.sampler.noise_shares[11]
    rate = min(0.05, 4 / (programs * 32 * (1 + 5 * noise)))
    assert output[11, 0].item() == pytest.approx(rate * pairs * 0.5e-3, rel=1e-2)


def test_fewer_tiles_fly_when_the_rate_is_high_or_a_word_is_frequent():
    def programs(counts, rate):
        _, kernel = make("skipgram", Vocabulary([f"w{n}" for n in range(len(counts))], counts), dim=1, subsample=0)
        kernel.prepare()
        kernel.capacity = 264
        return kernel.programs(rate)

    # A word with half the text is an input in 16 * 6 * 0.5 * (1 + 5) = 288 decisions of a tile.
    assert programs([1000] + [1] * 1000, 0.025) == int(16 * 4 / (0.025 * 288))
    assert (programs([1000] + [1] * 1000, 1), programs([1] * 1000, 0.025)) == (1, 264)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_step_has_its_own_seed_keeps_its_pieces_apart_and_notices_divergence():
    def step(pieces, scale=1.0):
        _, kernel = make("skipgram", dim=8, subsample=0)
        kernel.batches(stream_of(np.arange(40) % 12), None)
        kernel.prepare()
        kernel.model.embedding.weight.data.mul_(scale)
        return kernel.step(np.array(pieces), 0.0, threads=1)[0].item()

    assert step([[0, 40, 1]]) == step([[0, 40, 1]]) != step([[0, 40, 2]])
    assert step([[0, 1, 1], [1, 2, 1]]) == 0 < step([[0, 2, 1]])
    assert step([[0, 40, 1]], scale=100) == np.inf


@pytest.mark.parametrize(("dim", "form", "start"), [(130, "paper", 1), (15, "paper", 0.1), (20, "textbook", 0)])
def test_glove_takes_the_steps_of_adagrad(dim, form, start, close):
    """In a cycle of 21 words each word has one cell to its left, so no two cells share a row."""
    vocab = Vocabulary([f"w{n}" for n in range(21)], [3] * 21)
    text = TokenStream([np.arange(63, dtype=np.int32) % 21], vocab.words, vocab)
    model, kernel = make("glove", vocab, dim=dim, form=form, window=1, side="left", x_max=5)
    plain, fused = (
        torch.optim.Adagrad(each.parameters(), 0.2, initial_accumulator_value=start) for each in (model, kernel.model)
    )
    (step,) = kernel.batches(text, 1000)
    kernel.prepare(fused)
    assert kernel.programs == 1  # with one cell in a row, 8 may be in flight
    for _ in range(2):
        plain.zero_grad()
        losses = torch.cat([model.loss(kernel.cells.batch(stretch)) for stretch in step])
        losses.sum().backward()
        plain.step()
        close(kernel.step(step, 0.2, threads=1)[0], losses.mean().detach())
    assert len(losses) == 21
    for found, wanted in zip(kernel.model.parameters(), model.parameters(), strict=True):
        close(found.detach(), wanted.detach())
        close(fused.state[found]["sum"], plain.state[wanted]["sum"])
