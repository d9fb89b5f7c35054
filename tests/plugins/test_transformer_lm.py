import pytest
import torch
from torch import nn

from wordlab.registry import lookup
from wordlab.text.vocabulary import Vocabulary


def transformer(**settings):
    torch.manual_seed(0)
    return lookup("model", "transformer_lm")(Vocabulary(list("abcdefgh")), dim=8, hidden=16, **settings).eval()


def test_a_block_equals_torchs_own_layer():
    model = transformer(heads=2, context=4)
    block = model.blocks[0]
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=True)
    layer.norm1, layer.self_attn.out_proj = block.norm, block.mix
    layer.norm2, layer.linear1, _, layer.linear2 = block.feed_forward
    layer.self_attn.in_proj_weight.data = torch.cat([block.query.weight, block.key_value.weight])
    layer.self_attn.in_proj_bias.data = torch.cat([block.query.bias, torch.zeros(16)])
    mask = [
        [[-slope * (i - j) if 0 <= i - j < 4 else -torch.inf for j in range(9)] for i in range(9)]
        for slope in (1, 1 / 64)
    ]
    inputs = torch.randn(1, 9, 8)
    ours, _ = block(inputs, torch.zeros(1, 0, 16), model._bias(9, 0, inputs.device))
    torch.testing.assert_close(ours, layer(inputs, torch.tensor(mask)))


@pytest.mark.parametrize("context", [1, 5, 300])
def test_a_long_text_reads_the_same_whole_and_in_small_pieces(context):
    model, tokens = transformer(context=context), torch.randint(8, (2, 600))
    state, pieces = None, []
    for piece in tokens.split(37, 1):
        features, state = model(piece, state)
        pieces.append(features)
    torch.testing.assert_close(torch.cat(pieces, 1), model(tokens, None)[0], atol=1e-4, rtol=0)
    assert state[0].shape[1] == context - 1


def test_each_layer_reaches_back_by_its_context():
    tokens = torch.zeros(2, 12, dtype=torch.long)
    tokens[1, 2] = 1
    features, _ = transformer(layers=2, context=3)(tokens, None)
    assert ((features[0] - features[1]).abs().amax(1) > 1e-6).nonzero().flatten().tolist() == [2, 3, 4, 5, 6]


def test_heads_must_divide_the_dimensions(cli):
    assert "model.heads is 3" in cli("train", "model=transformer_lm", "model.heads=3").stderr
