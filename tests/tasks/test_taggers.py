import json
import os
import pty
import random
import re
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from seqeval.metrics import classification_report

import wordlab
from wordlab.errors import WordlabError
from wordlab.registry import lookup
from wordlab.sample.tagged import tagged_lines
from wordlab.text.spelling import Spelling, shape
from wordlab.text.tagged import read_tagged
from wordlab.text.tags import TagSet
from wordlab.text.vocabulary import Vocabulary

LINE = "Yesterday  Anna Mouse flew from Oslo to Kenya."


def train(folder, *overrides):
    return wordlab.train([f"run_dir={folder / 'run'}", "logger=none", *overrides])


def untrained(name, tags, **settings):
    torch.manual_seed(0)
    words = dict.fromkeys(LINE.split(), 1)
    return lookup("model", name)(Vocabulary(list(words)), Spelling.from_counts(words, 1), tags, **settings).eval()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("birnn"), "model=birnn", "model.hidden=32", "trainer.max_epochs=3")


def test_birnn_learns_the_sample(run):
    assert run.metrics["test/f1"] > 0.9
    assert {"test/accuracy", "test/precision", "test/recall/ORG", "valid/f1/PER"} <= set(run.metrics)


@pytest.mark.parametrize(
    "settings",
    ["model.hidden=0 model.crf=false", "model.loss=max_margin model.crf=false", "model.loss=max_margin"],
)
def test_window_learns_the_sample(tmp_path, settings):
    run = train(tmp_path, "model=window", "trainer.max_epochs=3", "optimizer.lr=0.02", *settings.split())
    assert run.metrics["test/f1"] > 0.9


def test_evaluate_scores_the_tags_that_tag_prints(run, cli, tmp_path):
    # Wrong answers, a type that training lacks, and IOB1: the scores are far from 1 and need every rule.
    rng = random.Random(0)
    lines = [line.replace("LOC", "GPE") if rng.random() < 0.3 else line for line in tagged_lines(103, seed=1)]
    (tmp_path / "test.conll").write_text("\n".join(lines).replace("B-", "I-"))
    sentences = read_tagged(tmp_path / "test.conll")

    scores = json.loads(cli("evaluate", run.folder, f"data.test={tmp_path / 'test.conll'}", "--json").stdout)
    text = "".join(" ".join(tokens) + "\n" for tokens, _ in sentences)
    (tmp_path / "tagged.conll").write_text(cli("tag", run.folder, "--pretokenized", stdin=text).stdout)

    predicted = [tags for _, tags in read_tagged(tmp_path / "tagged.conll")]
    report = classification_report([tags for _, tags in sentences], predicted, output_dict=True, zero_division=0)
    assert scores["test/f1"] == pytest.approx(report["micro avg"]["f1-score"])
    assert scores["test/precision/LOC"] == pytest.approx(report["LOC"]["precision"])
    assert scores["test/recall/GPE"] == 0


def test_a_very_long_line_is_tagged_in_stretches_as_it_would_be_whole(monkeypatch):
    tagger = untrained("window", TagSet(["LOC", "PER"], entities=True), crf=False).predictor()
    lines = [LINE, " ".join(random.Random(0).choices(LINE.split(), k=900)), ""]
    whole = tagger.tag(lines)
    monkeypatch.setattr("wordlab.tasks.tagging.predictor.SCORING_TOKENS", 500)
    assert tagger.tag(lines) == whole
    monkeypatch.setattr("wordlab.tasks.tagging.predictor.STRETCH", 3)
    monkeypatch.setattr("wordlab.tasks.tagging.predictor.MARGIN", 1)
    tags = tagger.tag(lines[1]).tags
    assert len(tags) == len(whole[1].tags)
    assert all(before[2:] == tag[2:] for before, tag in pairwise(tags) if tag.startswith("I-"))


def test_json_has_a_line_for_each_line_with_offsets_into_it(run, cli):
    line = "Zoe\u0308 Mouse works for Bank of Peru."
    first, empty, last = map(
        json.loads, cli("tag", run.folder, "--json", stdin=f"{LINE}\n\n{line}").stdout.splitlines()
    )
    assert first["tags"] == ["O", "B-PER", "I-PER", "O", "O", "B-LOC", "O", "B-LOC", "O"]
    assert first["entities"][0] == {"text": "Anna Mouse", "type": "PER", "start": 11, "end": 21}
    assert empty["tokens"] == empty["entities"] == []
    assert last["tokens"] == [line[start:end] for start, end in last["offsets"]]
    assert last["entities"][-1] == {"text": "Bank of Peru", "type": "ORG", "start": 21, "end": 33}


def test_a_terminal_shows_the_line_with_its_entities_coloured(run):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "wordlab", "tag", run.folder]
    subprocess.run(command, input=b"We saw many [red] cats in Oslo.\n", stdout=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(screen), os.close(terminal)
    assert re.sub(r"\x1b\[\d+m|/(LOC|PER|ORG)", "", shown) == "We saw many [red] cats in Oslo.\r\n"
    assert "\x1b[1mOslo\x1b[0m" in shown
    assert "/LOC" in shown


@pytest.mark.parametrize("crf", [True, False])
@pytest.mark.parametrize(("name", "settings"), [("window", {}), ("birnn", {"layers": 2}), ("birnn", {"cell": "gru"})])
def test_untrained_tags_are_valid_and_independent_of_the_batch(name, settings, crf):
    model = untrained(name, TagSet(["X", "Y"], entities=True), crf=crf, **settings)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    rng = random.Random(0)
    sentences = [rng.choices([*LINE.split(), "unseen"], k=length) for length in (1, 0, 7, 2, 20)]

    together = model.predictor().tag_tokens(sentences)

    assert together == [model.predictor().tag_tokens([sentence])[0] for sentence in sentences]
    steps = [step for tags in together for step in pairwise(["O", *tags])]
    assert len(set(steps)) > 3
    assert all(before[2:] == tag[2:] for before, tag in steps if tag.startswith("I-"))


@pytest.mark.parametrize("freeze", [True, False])
def test_words_known_only_to_the_vectors_are_tagged_after_the_files_are_gone(tmp_path, freeze):
    rng = np.random.default_rng(0)
    kinds = {f"w{number}": number % 2 for number in range(120)}
    vectors = [f"{word} {kind + rng.normal(0, 0.1)} {rng.normal()}\n" for word, kind in kinds.items()]
    rows = [f"{word}\t{['NOUN', 'VERB'][kinds[word]]}\n" for word in rng.choice(list(kinds)[:100], 600)]
    (data := tmp_path / "data").mkdir()
    (data / "vectors.txt").write_text("".join(vectors))
    (data / "train.txt").write_text("".join(row + "\n" * (at % 3 == 2) for at, row in enumerate(rows)))
    settings = [
        f"model.vectors={data / 'vectors.txt'}",
        f"model.freeze={freeze}",
        "model.spelling_dim=0",
        "model.dropout=0",
    ]
    run = train(tmp_path, "model=window", f"data.train={data / 'train.txt'}", "trainer.max_epochs=3", *settings)
    shutil.rmtree(data)

    tagged = wordlab.load(run.folder.rename(tmp_path / "moved")).tag("W100 w101 w103 w102 w104 w119")

    assert tagged.tags == ["NOUN", "VERB", "VERB", "NOUN", "NOUN", "VERB"]
    assert tagged.entities == []


def test_init_from_goes_on_with_the_old_tags(run, tmp_path):
    settings = f"init_from={run.folder}", "model=birnn", "model.hidden=32", "data.train=more.txt", "data.holdout=0"
    (tmp_path / "more.txt").write_text("Oslo B-LOC\n")
    more = train(tmp_path, *settings, "trainer.max_epochs=1", "optimizer.lr=1e-4")
    assert wordlab.load(more.folder).tag(LINE) == wordlab.load(run.folder).tag(LINE)

    (tmp_path / "more.txt").write_text("Oslo B-CITY\n")
    with pytest.raises(WordlabError, match="B-CITY"):
        train(tmp_path / "again", *settings)


def test_test_data_of_another_tag_set_is_refused(run, cli, tmp_path):
    (tmp_path / "pos.txt").write_text("dogs NOUN\nrun VERB\n")
    assert "none of the model's tags" in cli("evaluate", run.folder, "data.test=pos.txt").stderr


def test_spelling_ignores_the_unicode_form():
    assert [shape(token) for token in ("McCain-2008", "ÉCOLE", "東京", "3.5")] == [
        "XxXxx-99",
        "XX",
        "xx",
        "9.9",
    ]
    spelling = Spelling.from_counts({"Café": 2, "tea": 1}, min_count=2)
    composed, decomposed, rare = spelling.rows(["Café", "Cafe\u0301", "tea"]).tolist()
    assert composed == decomposed == list(range(8, 16))
    assert rare == list(range(8))


DERIVATIVES = {
    "sigmoid": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "relu": lambda a: (a > 0).double(),
}


@pytest.mark.parametrize("activation", DERIVATIVES)
def test_the_window_score_has_its_closed_form_gradients(activation):
    model = untrained("window", TagSet("abc", entities=False), hidden=7, activation=activation).double()
    words = torch.randn(1, 5, model.embedding.size, dtype=torch.float64, requires_grad=True)
    model(words, torch.tensor([5]))[0, 2, 1].backward()

    x, w, u = words.flatten(), model.first.weight, model.output.weight[1]
    a = getattr(torch, activation)(w @ x + model.first.bias)
    d = u * DERIVATIVES[activation](a)
    torch.testing.assert_close(model.output.weight.grad[1], a)
    torch.testing.assert_close(model.first.weight.grad, d.outer(x))
    torch.testing.assert_close(model.first.bias.grad, d)
    torch.testing.assert_close(words.grad.flatten(), w.T @ d)


def test_the_margin_loss_has_no_gradient_once_the_margin_holds():
    model = untrained("window", TagSet("abc", entities=False), loss="max_margin", crf=False)
    scores = torch.tensor([[[2.0, 0.5, -1.0], [0.25, -3.0, 0.5], [0.0, 9.0, 0.0]]], requires_grad=True)
    loss = model.loss(scores, torch.tensor([[0, 2, 2]]), lengths=torch.tensor([2]))
    loss.backward()
    assert loss.item() == 1 - 0.5 + 0.25
    assert scores.grad.tolist() == [[[0, 0, 0], [1, 0, -1], [0, 0, 0]]]


@pytest.mark.parametrize("settings", ["model=window model.crf=false", "model=birnn model.hidden=16"])
def test_a_rate_far_too_high_saves_no_model(settings, tmp_path):
    with pytest.raises(WordlabError, match=r"diverged.*optimizer.lr"):
        train(tmp_path, *settings.split(), "optimizer.lr=100", "optimizer.weight_decay=0", "trainer.max_steps=20")
    assert not (tmp_path / "run" / "model").exists()
