import pytest
import torch

from wordlab.nn.attention import AdditiveAttention, DotAttention


def dot(layer, query, state):
    return (layer.query.weight @ query) @ state / 2


def additive(layer, query, state):
    return layer.energy.weight[0] @ (layer.query.weight @ query + layer.key.weight @ state + layer.key.bias).tanh()


@pytest.mark.parametrize(("kind", "score"), [(DotAttention, dot), (AdditiveAttention, additive)])
def test_attention_follows_its_equation_and_ignores_padding(kind, score):
    torch.manual_seed(0)
    layer, queries, states, lengths = kind(4), torch.randn(2, 3, 4), torch.randn(2, 5, 4), [5, 2]
    contexts, weights = layer(queries, states, layer.keys(states), torch.arange(5) >= torch.tensor(lengths)[:, None])
    for row, length in enumerate(lengths):
        for step, query in enumerate(queries[row]):
            expected = torch.stack([score(layer, query, state) for state in states[row, :length]]).softmax(0)
            torch.testing.assert_close(weights[row, step, :length], expected)
            torch.testing.assert_close(contexts[row, step], expected @ states[row, :length])
