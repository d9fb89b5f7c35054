import pytest
import torch

from wordlab.data.padding import pad
from wordlab.errors import WordlabError
from wordlab.registry import lookup, settings_of
from wordlab.text.lexicon import END, Lexicon

Seq2Seq = lookup("model", "seq2seq")
SOURCES, TARGETS = [[2, 3, 4, 5, 6], [7, 8], []], [[3, 4], [5, 6, 7, 8], [2]]
SWITCHES = [
    {},
    {"attention": "none"},
    {"attention": "additive", "reverse_source": True},
    {"layers": 2, "cell": "gru"},
    {"layers": 2, "bidirectional": False, "separate": False},
    {"cell": "gru_cho", "feed_summary": False, "residual": False, "tied": False},
    {"cell": "elman", "feed_previous": False, "tied": False},
    {"cell": "irnn"},
]


def build(**settings):
    torch.manual_seed(0)
    lexicon = Lexicon(list("abcdefg"), lowercase=False)
    return Seq2Seq(lexicon, lexicon, dim=8, **settings).eval()


def features(model, sources, targets):
    return model.decode(pad([[END, *ids] for ids in targets])[0], model.encode(*pad(sources))).features


@pytest.mark.parametrize("settings", SWITCHES, ids=str)
def test_a_padded_batch_equals_each_sentence_decoded_step_by_step(settings):
    model = build(**settings)
    together = features(model, SOURCES, TARGETS)
    for row, (source, target) in enumerate(zip(SOURCES, TARGETS, strict=True)):
        state = model.encode(*pad([source]))
        for time, previous in enumerate([END, *target]):
            alone, state, _ = model.decode(torch.tensor([[previous]]), state)
            torch.testing.assert_close(alone[0, 0], together[row, time], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("settings", SWITCHES, ids=str)
def test_every_trained_parameter_gets_a_gradient(settings):
    model = build(**settings).train()
    found = features(model, SOURCES, TARGETS)[:, :-1]
    model.output.losses(found, pad(TARGETS)[0]).mean().backward()
    assert [name for name, p in model.named_parameters() if p.requires_grad and not p.grad.any()] == []


def test_reversing_equals_a_reversed_input_with_attention_in_reading_order():
    previous = pad(TARGETS[:2])[0]
    plain, reversing = build(), build(reverse_source=True)
    expected = plain.decode(previous, plain.encode(*pad([ids[::-1] for ids in SOURCES[:2]])))
    found = reversing.decode(previous, reversing.encode(*pad(SOURCES[:2])))
    torch.testing.assert_close(found.features, expected.features)
    torch.testing.assert_close(found.attention[1, :, :3], expected.attention[1][:, [1, 0, 2]])


@pytest.mark.parametrize("feed", [True, False])
def test_the_previous_word_matters_only_when_fed(feed):
    first, second = features(build(feed_previous=feed), [[2, 3], [2, 3]], [[4], [5]])
    assert torch.allclose(first, second, atol=1e-6) != feed


@pytest.mark.parametrize("feed", [True, False])
def test_the_summary_reaches_a_decoder_that_has_forgotten_only_when_fed(feed):
    model = build(feed_summary=feed, attention="none")
    hidden, *rest = model.encode(*pad(SOURCES[:2]))
    first, second = model.decode(torch.full((2, 1), END), (torch.zeros_like(hidden), *rest)).features
    assert torch.allclose(first, second, atol=1e-6) != feed


def test_the_decoder_starts_from_both_directions_of_each_layer():
    model = build(layers=2)
    source, lengths = pad(SOURCES)
    _, last = model.encoder(model.source_vectors(source) * 8**0.5, lengths=lengths)
    forward, backward = last[2], last[3]
    expected = torch.cat([forward[:, :4], backward[:, :4], forward[:, 4:], backward[:, 4:]], 1)
    torch.testing.assert_close(model.encode(source, lengths)[0][:, 1], expected)


def test_one_network_has_one_set_of_recurrent_weights():
    sizes = [sum(p.numel() for p in build(bidirectional=False, separate=s).parameters()) for s in (True, False)]
    assert sizes[0] - sizes[1] == 4 * 8 * (8 + 8 + 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"dim": 7}, "even"), ({"separate": False}, "bidirectional"), ({"cell": "lsmt"}, "lstm")],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    defaults = {name: parameter.default for name, parameter in settings_of(Seq2Seq).items()}
    with pytest.raises(WordlabError, match=message):
        Seq2Seq.check_settings(defaults | settings)
