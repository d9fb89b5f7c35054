import math
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wordlab.data import ngram_counts
from wordlab.registry import lookup
from wordlab.text.vocabulary import LINE_END, Vocabulary


def trained(lines, **settings):
    vocab = Vocabulary.from_counts(Counter(word for line in lines for word in line.split()))
    ids = np.concatenate([np.append(vocab.encode(line), np.int32(LINE_END)) for line in lines])
    model = lookup("model", "ngram")(vocab, **settings)
    model.learn(SimpleNamespace(tokens=lambda split: ids), fit=None)
    return model.predictor()


def random_lines(count, seed):
    rng = random.Random(seed)
    words, weights = [f"w{rank}" for rank in range(60)], [1 / (rank + 1) ** 1.5 for rank in range(60)]
    return [" ".join(rng.choices(words, weights, k=rng.randrange(12))) for _ in range(count)]


def slow_kneser_ney(lines, order):
    """Chen and Goodman's formulas, word for word. Returns p(word, context)."""
    texts = [("<s>", *line.split(), "<eos>") for line in lines]
    seen = Counter(
        text[end - size : end]
        for text in texts
        for end in range(2, len(text) + 1)
        for size in range(1, min(order, end) + 1)
    )
    preceded = Counter(gram[1:] for gram in seen)
    count = {gram: seen[gram] if len(gram) == order or gram[0] == "<s>" else preceded[gram] for gram in seen}
    symbols = len({word for text in texts for word in text[1:]} | {"<unk>"})

    def discounts(size):
        n = Counter(c for gram, c in count.items() if len(gram) == size)
        if all(n[c] for c in (1, 2, 3, 4)):
            found = [c - (c + 1) * n[1] / (n[1] + 2 * n[2]) * n[c + 1] / n[c] for c in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(word, context):
        shorter = probability(word, context[1:]) if context else 1 / symbols
        followers = {gram[-1]: c for gram, c in count.items() if gram[:-1] == context}
        if not followers:
            return shorter
        discount = discounts(len(context) + 1)
        own = followers.get(word, 0)
        spare = sum(discount[min(c, 3)] for c in followers.values())
        return (own - discount[min(own, 3)] + spare * shorter) / sum(followers.values())

    return probability


@pytest.mark.parametrize(("order", "count"), [(1, 200), (2, 200), (3, 200), (5, 200), (5, 3), (14, 20)])
def test_kneser_ney_matches_a_slow_reference(order, count):
    lines = random_lines(count, seed=0)
    predictor, probability = trained(lines, order=order), slow_kneser_ney(lines, order)
    for line in [*lines[:3], *random_lines(5, seed=1), "w0 stranger w0 w1"]:
        text = ("<s>", *line.split(), "<eos>")
        expected = [probability(text[at], text[max(at - order + 1, 0) : at]) for at in range(1, len(text))]
        shared = [1 if word in predictor.symbols.names else len(predictor.symbols) for word in text[1:]]
        expected = np.divide(expected, shared)
        assert predictor.score(line).surprisals == pytest.approx(-np.log(expected), abs=1e-5)


@pytest.mark.parametrize("block", [1, 3, 50])
@pytest.mark.parametrize("order", [1, 2, 5])
def test_counting_in_blocks_gives_the_same_tables(order, block, monkeypatch):
    lines = [*random_lines(40, seed=2), " ".join(random_lines(30, seed=3))]
    whole = trained(lines, order=order).model.state_dict()
    monkeypatch.setattr(ngram_counts, "BLOCK", block)
    torch.testing.assert_close(trained(lines, order=order).model.state_dict(), whole, rtol=0, atol=0)


LIKES = ["I like deep learning", "I like NLP", "I enjoy flying"]


def test_maximum_likelihood_is_a_ratio_of_counts():
    predictor = trained(LIKES, order=2, smoothing="none")
    assert np.exp(-np.array(predictor.score("I like NLP").surprisals)) == pytest.approx([1, 2 / 3, 1 / 2, 1])
    assert predictor.score("I like flying").perplexity == math.inf


def test_add_k_adds_to_every_count_and_is_uniform_after_an_unseen_context():
    surprisals = trained(LIKES, order=3, smoothing="add_k", k=1).score("I like flying").surprisals
    symbols = 9  # seven words, the line end and the unknown word
    expected = [(3 + 1) / (3 + symbols), (2 + 1) / (3 + symbols), 1 / (2 + symbols), 1 / symbols]
    assert np.exp(-np.array(surprisals)) == pytest.approx(expected)
