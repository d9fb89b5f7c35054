import itertools

import pytest
import torch

from wordlab.nn.crf import CRF, log_partition, path_score, viterbi
from wordlab.text.tags import TagSet

TAGS = TagSet(["X"], entities=True)
ALLOWED = torch.from_numpy(TAGS.allowed_transitions())
LENGTHS = torch.tensor([4, 1, 3])
GOLD = torch.tensor([[1, 2, 3, 0], [4, 4, 4, 4], [0, 1, 3, 3]])


@pytest.fixture
def crf():
    torch.manual_seed(0)
    crf = CRF(ALLOWED).double()
    torch.nn.init.normal_(crf.transitions)
    return crf


@pytest.fixture
def scores(crf):
    return (3 * torch.randn(3, 4, len(TAGS), dtype=torch.float64)).requires_grad_()


def every_path(scores, transitions):
    """The score of each allowed tag sequence of one sentence, by enumeration."""
    time, edge = scores.shape
    found = {}
    for path in itertools.product(range(edge), repeat=time):
        steps = list(itertools.pairwise([edge, *path, edge]))
        if all(ALLOWED[step] for step in steps):
            found[path] = scores[range(time), path].sum() + sum(transitions[step] for step in steps)
    return found


def sentences(scores, crf):
    for row, gold, length in zip(scores, GOLD.tolist(), LENGTHS, strict=True):
        yield tuple(gold[:length]), every_path(row[:length], crf.transitions)


def assert_same_with_gradients(ours, expected, inputs):
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(torch.autograd.grad(2 * ours, inputs), torch.autograd.grad(2 * expected, inputs))


@pytest.mark.parametrize("fused", [True, False])
def test_likelihood_and_its_gradients_equal_enumeration(crf, scores, fused):
    expected = sum(
        torch.stack(list(paths.values())).logsumexp(0) - paths[gold] for gold, paths in sentences(scores, crf)
    )
    if fused:
        ours = crf(scores, GOLD, LENGTHS)
    else:
        transitions = crf.transitions.masked_fill(~ALLOWED, -1e4)
        ours = log_partition(scores, transitions, LENGTHS) - path_score(scores, transitions, GOLD, LENGTHS)
    assert_same_with_gradients(ours, expected, [scores, crf.transitions])


def test_margin_loss_equals_enumeration(crf, scores):
    expected = sum(
        max(score + sum(a != b for a, b in zip(path, gold, strict=True)) for path, score in paths.items()) - paths[gold]
        for gold, paths in sentences(scores, crf)
    )
    assert_same_with_gradients(crf.margin(scores, GOLD, LENGTHS), expected, [scores, crf.transitions])


def test_the_kernel_survives_long_sentences_and_large_scores(crf):
    scores, lengths = 60 * torch.randn(1, 2000, len(TAGS), dtype=torch.float64), torch.tensor([2000])
    outside, transitions = (
        torch.zeros(1, 2000, dtype=torch.int64),
        crf.transitions.masked_fill(~ALLOWED, -1e4),
    )
    expected = log_partition(scores, transitions, lengths) - path_score(scores, transitions, outside, lengths)
    torch.testing.assert_close(crf(scores, outside, lengths), expected)


@pytest.mark.parametrize("scale", [1, 1e6])
@torch.no_grad()
def test_viterbi_finds_the_best_allowed_sequence(crf, scale):
    for _ in range(5):
        scores = scale * torch.randn(3, 4, len(TAGS), dtype=torch.float64)
        found = viterbi(scores, crf.transitions.masked_fill(~ALLOWED, -torch.inf), LENGTHS).tolist()
        for ours, (gold, paths) in zip(found, sentences(scores, crf), strict=True):
            assert tuple(ours[: len(gold)]) == max(paths, key=paths.get)


def test_viterbi_takes_many_tags_in_bounded_pieces():
    scores = torch.randn(30, 2, 600, generator=torch.Generator().manual_seed(0))
    assert torch.equal(viterbi(scores, torch.zeros(601, 601), torch.full((30,), 2)), scores.argmax(2))
