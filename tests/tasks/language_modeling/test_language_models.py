"""What holds for every language model, and each one's own equations."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wordlab.data.token_stream import TokenStream
from wordlab.registry import lookup
from wordlab.tasks.language_modeling.gradient_flow import jacobian_norms
from wordlab.tasks.language_modeling.sampling import shape_distribution
from wordlab.tasks.language_modeling.streams import scoring_batches, training_batches
from wordlab.tasks.language_modeling.symbols import Symbols
from wordlab.text.vocabulary import LINE_END, Vocabulary
from wordlab.vectors import Vectors

close = torch.testing.assert_close
VOCAB = Vocabulary(list("abcdefg"))
SMALL = {"dim": 8, "hidden": 12}
CELLS = ["elman", "elman_sigmoid", "elman_relu", "irnn", "gru", "gru_cho", "lstm"]
MODELS = {
    **{smoothing: ("ngram", {"smoothing": smoothing}) for smoothing in ("kneser_ney", "add_k", "none")},
    **{cell: ("rnn_lm", SMALL | {"cell": cell}) for cell in CELLS},
    "untied": ("rnn_lm", SMALL | {"tied": False}),
    "feedforward": ("feedforward_lm", SMALL),
    "bigram_network": ("feedforward_lm", SMALL | {"context": 1, "tied": False, "cache": 1}),
    "pointer": ("pointer_sentinel", SMALL | {"window": 5}),
    "pointer_and_cache": ("pointer_sentinel", SMALL | {"window": 5, "cache": 9}),
    "awd": ("awd_lstm", SMALL),
    "awd_and_cache": ("awd_lstm", SMALL | {"cache": 6}),
}


def stream(size):
    ids = np.random.default_rng(0).integers(LINE_END, len(VOCAB), size, dtype=np.int32)
    return TokenStream([ids], VOCAB.words, VOCAB)


def make(name, **settings):
    torch.manual_seed(0)
    model = lookup("model", name)(VOCAB, **settings)
    model.learn(SimpleNamespace(tokens=lambda split: stream(500)), fit=lambda model, data: None)
    for parameter in model.parameters():
        torch.nn.init.uniform_(parameter, -0.4, 0.4)
    return model.eval()


@pytest.fixture(params=MODELS)
def model(request):
    name, settings = MODELS[request.param]
    with torch.no_grad():
        yield make(name, **settings)


@pytest.fixture
def text():
    return torch.randint(len(VOCAB) + 2, (2, 14), generator=torch.Generator().manual_seed(0))


def test_next_word_probabilities_sum_to_one_and_are_the_ones_scored(model, text):
    # Each distribution is made before the model has met any later word, so the scores cannot have used one.
    scored, _ = model.score(text[:, :-1], text[:, 1:], None)
    state = None
    for at in range(text.shape[1] - 1):
        log_probs, state = model.next_log_probs(text[:, at : at + 1], state)
        close(log_probs.exp().sum(-1), torch.ones(2))
        close(log_probs[[0, 1], text[:, at + 1]], scored[:, at])


def test_scores_do_not_depend_on_the_chunk_length(model):
    def scores(length):
        state, found = None, []
        for chunk in scoring_batches(stream(103), model.symbols, length):
            log_probs, state = model.score(chunk.tokens, chunk.targets, state)
            found.append(log_probs[0])
        return torch.cat(found)

    assert len(scores(10)) == 103
    close(scores(10), scores(1000))
    close(scores(3), scores(1000))


def test_a_line_scores_the_same_alone_and_among_longer_ones(model):
    lines = ["a b a", "", "c d e f g a b c d e f", "b zebra"]
    predictor = model.predictor()
    for line, scored in zip(lines, predictor.score(lines), strict=True):
        assert scored.tokens == [*line.split(), "<eos>"]
        assert scored.surprisals == pytest.approx(predictor.score(line).surprisals, abs=1e-5)


@pytest.mark.parametrize("name", ["feedforward_lm", "rnn_lm", "pointer_sentinel", "awd_lstm"])
def test_every_parameter_gets_a_dense_finite_gradient(name, text):
    model = make(name, **SMALL).train()
    with torch.autocast("cpu", torch.bfloat16):
        model.loss(text[:, :-1], text[:, 1:], None)[0].backward()
    assert all(not p.grad.is_sparse and p.grad.isfinite().all() and p.grad.any() for p in model.parameters())


def test_the_pointer_sentinels_loss_is_the_papers(text):
    model, (tokens, targets) = (
        make("pointer_sentinel", window=4, **SMALL).double(),
        (text[0, :-1], text[0, 1:]),
    )
    states = model(tokens[None], None)[0][0]
    expected = 0
    for at, target in enumerate(targets):
        window = slice(max(at - 3, 0), at + 1)
        query = torch.tanh(model.pointer.query(states[at]))
        sentinel = query @ model.pointer.sentinel + model.pointer.head_start
        *shares, gate = torch.cat([states[window] @ query, sentinel]).softmax(0)
        mass = sum(share for share, word in zip(shares, tokens[window], strict=True) if word == target)
        softmax = model.output.log_probs(states[at])[target].exp()
        expected -= ((gate * softmax + mass).log() + (gate + mass).log()) / len(targets)
    loss, _ = model.loss(tokens[None], targets[None], None)
    close(loss, expected)
    close(*(torch.autograd.grad(value, list(model.parameters())) for value in (loss, expected)))


@torch.no_grad()
def test_the_cache_votes_for_what_followed_similar_states(text):
    tokens, targets = text[:1, :-1], text[:1, 1:]
    plain, cached = (
        make("rnn_lm", **SMALL),
        make("rnn_lm", cache=4, cache_weight=0.3, cache_sharpness=9, **SMALL),
    )
    states, expected = plain(tokens, None)[0][0], plain.score(tokens, targets, None)[0][0].exp()
    for at in range(1, len(states)):
        window = slice(max(at - 4, 0), at)
        votes = (9 * states[window] @ states[at]).softmax(0)
        expected[at] = 0.7 * expected[at] + 0.3 * votes[targets[0, window] == targets[0, at]].sum()
    close(cached.score(tokens, targets, None)[0][0].exp(), expected)


@torch.no_grad()
def test_awd_penalises_large_and_changing_activations(text):
    model = make("awd_lstm", activation_penalty=2, slowness_penalty=3, **SMALL)
    tokens, targets = text[:, :-1], text[:, 1:]
    outputs, _ = model(tokens, None)
    penalty = 2 * outputs.pow(2).mean() + 3 * (outputs[:, 1:] - outputs[:, :-1]).pow(2).mean()
    close(model.loss(tokens, targets, None)[0], penalty - model.score(tokens, targets, None)[0].mean())


def test_known_words_start_in_the_direction_of_their_vectors():
    vectors = Vectors(Vocabulary(["zebra", "c", "a"]), np.array([[9, 9], [3, 4], [0, -5]], np.float32))
    weight = lookup("model", "rnn_lm")(VOCAB, vectors=vectors).embedding.weight.detach()
    close(weight[[2, 0]] / weight[0].norm(), torch.tensor([[0.6, 0.8], [0, -1]]))


@pytest.mark.parametrize(("size", "rows", "length"), [(103, 4, 5), (100, 4, 5), (30, 20, 7), (3, 20, 35)])
def test_training_streams_are_unbroken_and_cover_the_text(size, rows, length):
    vocab = Vocabulary([str(number) for number in range(size)])
    numbers = TokenStream([np.arange(size, dtype=np.int32)], vocab.words, vocab)
    chunks = list(training_batches(numbers, Symbols(vocab), rows, length))
    tokens, targets = (torch.cat([chunk[side] for chunk in chunks], 1) for side in (0, 1))
    assert [chunk.first for chunk in chunks] == [True] + [False] * (len(chunks) - 1)
    assert torch.equal(targets, (tokens + 1) % size) and torch.equal(tokens[:, 1:], targets[:, :-1])
    assert targets.unique().tolist() == list(range(size))


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1, None, 1, [0.1, 0.5, 0.15, 0.25]),
        (0.5, None, 1, [0.01, 0.25, 0.0225, 0.0625]),
        (0, None, 1, [0, 1, 0, 0]),
        (1, 2, 1, [0, 0.5, 0, 0.25]),
        (1, None, 0.8, [0, 0.5, 0.15, 0.25]),
        (1, 99, 0.01, [0, 1, 0, 0]),
    ],
)
def test_temperature_top_k_and_top_p(temperature, top_k, top_p, expected):
    weights = shape_distribution(torch.tensor([[0.1, 0.5, 0.15, 0.25]]).log(), temperature, top_k, top_p)[0]
    assert (weights / weights.sum()).tolist() == pytest.approx(np.array(expected) / sum(expected), abs=1e-6)


@pytest.mark.parametrize("cell", ["elman", "lstm"])
def test_gradient_flow_estimates_the_whole_jacobians_norm(cell):
    cell = make("rnn_lm", cell=cell, **SMALL).rnn.cells[0]
    inputs, start = torch.randn(6, 1, 8), torch.zeros(1, cell.vectors * 12)
    jacobian = torch.autograd.functional.jacobian(lambda s: cell(inputs, s, cell.state_weight, None)[0][-1], start)
    norms = jacobian_norms(cell, inputs.expand(-1, 2000, -1), torch.Generator().manual_seed(0))
    assert norms[0] == 1
    assert norms[6] == pytest.approx(jacobian.norm().item() / math.sqrt(12), rel=0.05)


def test_an_elman_networks_gradient_stays_under_its_bound_and_vanishes():
    for flow in make("rnn_lm", cell="elman_sigmoid", **SMALL).predictor().gradient_flow(distance=15):
        assert flow.bound < 1 and len(flow.norms) == 16
        assert all(0 < norm <= flow.bound**distance for distance, norm in enumerate(flow.norms))
