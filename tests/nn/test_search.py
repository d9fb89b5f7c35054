from functools import partial
from itertools import product

import pytest
import torch

from wordlab.nn.search import beam_search

END, WORDS = 0, 4


def table_model(seed, inputs, words=WORDS):
    """A model whose next word depends on the input and the two words before."""
    generator = torch.Generator().manual_seed(seed)
    table = (2 * torch.randn(inputs, words, words, words, generator=generator)).log_softmax(-1)

    def step(previous, state):
        which, before = state
        return table[which, before, previous].clone(), (which, previous)

    def log_prob(which, ids):
        path = [END, END, *ids, END]
        return sum(table[which, a, b, c].item() for a, b, c in zip(path, path[1:], path[2:], strict=False))

    return step, (torch.arange(inputs), torch.full((inputs,), END)), log_prob


@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0])
def test_a_wide_beam_equals_exhaustive_search(penalty):
    step, state, log_prob = table_model(seed=1, inputs=3)
    limits = [4, 2, 3]
    found = beam_search(step, state, torch.tensor(limits), end=END, beam=130, length_penalty=penalty)
    for which, limit in enumerate(limits):
        every = [list(ids) for size in range(1, limit + 1) for ids in product(range(1, WORDS), repeat=size)]
        scores = {tuple(ids): log_prob(which, ids) / (len(ids) + 1) ** penalty for ids in every}
        assert sorted(ids for ids, _ in found[which]) == sorted(every)
        assert [scores[tuple(ids)] for ids, _ in found[which]] == pytest.approx(
            sorted(scores.values(), reverse=True), abs=1e-5
        )
        for ids, total in found[which]:
            assert total == pytest.approx(log_prob(which, ids), abs=1e-4)


def test_a_beam_of_one_takes_the_likeliest_word_each_time():
    step, state, _ = table_model(seed=2, inputs=20)
    found = beam_search(step, state, torch.full((20,), 6), end=END, beam=1, length_penalty=1.0)
    for which in range(20):
        ids, word, own = [], torch.tensor([END]), tuple(part[which : which + 1] for part in state)
        while len(ids) < 6:
            log_probs, own = step(word, own)
            word = log_probs.argmax(-1) if ids else log_probs[:, 1:].argmax(-1) + 1
            if word == END:
                break
            ids.append(word.item())
        assert [hypothesis.ids for hypothesis in found[which]] == [ids]


@pytest.mark.parametrize("penalty", [0.0, 1.0, 2.0])
def test_giving_up_early_and_looking_less_often_change_nothing(penalty, monkeypatch):
    step, state, _ = table_model(seed=4, inputs=40, words=7)
    search = partial(beam_search, step, state, torch.arange(40) % 20 + 1, end=END, beam=3, length_penalty=penalty)
    whole = search()
    assert search(best_only=True) == [found[:1] for found in whole]
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert search() == whole


def test_inputs_do_not_affect_each_other():
    step, state, _ = table_model(seed=3, inputs=12, words=7)
    limits = torch.arange(12) + 2
    together = beam_search(step, state, limits, end=END, beam=3, length_penalty=1.0)
    for which in range(12):
        own = tuple(part[which : which + 1] for part in state)
        alone = beam_search(step, own, limits[which : which + 1], end=END, beam=3, length_penalty=1.0)
        assert alone == [together[which]]
        assert len(alone[0]) == 3


@pytest.mark.parametrize("words", [7, 128, 191])
def test_a_narrow_beam_equals_plain_beam_search(words):
    table = (3 * torch.randn(words, words, generator=torch.Generator().manual_seed(words))).log_softmax(-1)
    table[:, -1] += 3  # the last id, which no full group holds, is often among the best
    table[:, END] += 3
    live, done = [([END], 0.0)], []
    while live:
        options = [
            ([*ids, word], total + gain)
            for ids, total in live
            for word, gain in enumerate(table[ids[-1]].tolist())
            if (len(ids) > 1 if word == END else len(ids) <= 6)
        ]
        best = sorted(options, key=lambda option: -option[1])[: 4 - len(done)]
        done += [ids[1:-1] for ids, _ in best if ids[-1] == END]
        live = [option for option in best if option[0][-1] != END]
    (found,) = beam_search(lambda ids, _: (table[ids], ()), (), torch.tensor([6]), end=END, beam=4, length_penalty=1)
    assert sorted(ids for ids, _ in found) == sorted(done)
