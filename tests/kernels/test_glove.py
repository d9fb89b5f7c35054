"""GloVe's loss against its definition, and its fused step against autograd with torch's AdaGrad."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from wordlab.data.token_stream import TokenStream
from wordlab.registry import lookup
from wordlab.text.vocabulary import Vocabulary

IDS = np.random.default_rng(0).choice(6, 60, p=[0.4, 0.3, 0.1, 0.1, 0.05, 0.05]).astype(np.int32)
VOCAB = Vocabulary(list("abcdef"), np.bincount(IDS))
TEXT = TokenStream([IDS], VOCAB.words, VOCAB)


def make(**settings):
    torch.manual_seed(0)
    model = lookup("model", "glove")(VOCAB, window=2, x_max=5, **settings)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return model


@pytest.mark.parametrize("form", ["paper", "textbook"])
def test_the_loss_is_the_weighted_least_squares(form):
    model = make(dim=4, form=form)
    counts = torch.tensor(model.count(TEXT).matrix().toarray())
    guess = model.word.weight @ model.context.weight.T
    if form == "paper":
        error = guess + model.word_bias.weight + model.context_bias.weight.T - counts.log()
    else:
        error = guess - (counts / counts.sum(1, keepdim=True)).log()
    expected = ((counts / 5).clamp(max=1) ** 0.75 * error**2)[counts > 0].sum() / 2
    batches = list(model.batches(TEXT, 7))
    torch.testing.assert_close(sum(model.loss(batch).sum() for batch in batches), expected)
    assert sum(batch.tokens for batch in batches) == len(TEXT)


@pytest.mark.parametrize(("dim", "form", "start"), [(100, "paper", 1), (15, "paper", 0.1), (20, "textbook", 0)])
def test_the_kernel_takes_the_steps_of_adagrad(dim, form, start):
    model = make(dim=dim, form=form)
    plain = deepcopy(model)
    optimizer, fused = (
        torch.optim.Adagrad(m.parameters(), 0.2, initial_accumulator_value=start) for m in (plain, model)
    )
    kernel = model.kernel()
    kernel.batches(TEXT, None)
    kernel.prepare(fused)
    for stretch in kernel.cells.plan(1, np.random.default_rng(0)):
        optimizer.zero_grad()
        loss = plain.loss(kernel.cells.batch(stretch)).sum()
        loss.backward()
        optimizer.step()
        assert kernel.step(stretch[None], 0.2, threads=1)[0] == pytest.approx(loss.item(), rel=1e-2, abs=1e-5)
    for weights, wanted in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(weights, wanted, atol=1e-4, rtol=0)
        torch.testing.assert_close(fused.state[weights]["sum"], optimizer.state[wanted]["sum"], atol=1e-4, rtol=1e-4)
