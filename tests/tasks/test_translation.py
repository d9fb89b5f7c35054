import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import wordlab
from wordlab.data.padding import pad
from wordlab.metrics.translation import tokenizer_for, translation_scores
from wordlab.nn.output import OutputLayer
from wordlab.reports.panels import read_panels
from wordlab.sample.pairs import pair_lines
from wordlab.tasks.translation.model import Decoded, TranslationModel
from wordlab.text.lexicon import END, Lexicon

SEEN = {line.split("\t")[0] for line in pair_lines(600, seed=0)}
PAIRS = [pair for line in pair_lines(60, seed=1) if (pair := line.split("\t"))[0] not in SEEN][:20]
SOURCES, TARGETS = map(list, zip(*PAIRS, strict=True))
SMALL = ["model.dim=48", "optimizer.lr=0.02", "trainer.max_epochs=4", "model.dropout=0.1"]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return wordlab.train(["model=seq2seq", *SMALL, "logger=csv", f"run_dir={tmp_path_factory.mktemp('run')}"])


@pytest.fixture(scope="module")
def translator(run):
    return wordlab.load(run)


def test_it_learns_the_sample_and_records_scores_samples_and_attention(run, translator):
    metrics = json.loads((run.folder / "metrics.json").read_text())
    assert metrics["test/bleu"] > 90
    assert metrics["valid/chrf"] > 90
    assert 1 < metrics["test/perplexity"] < 2
    assert "case:mixed|eff:no|tok:13a" in metrics["test/bleu_signature"]
    assert metrics["train/pairs"] + metrics["valid/pairs"] + metrics["test/pairs"] == 600
    samples = json.loads((run.folder / "tables/test_translations.json").read_text())
    assert [row["translation"] for row in samples] == translator.translate([row["source"] for row in samples])
    targets, sources, weights = read_panels(run.folder)["attention"]["grids"][0]
    assert [len(row) for row in weights] == [len(sources)] * len(targets)
    assert [sum(row) for row in weights] == pytest.approx([1] * len(targets), abs=0.02)
    assert sum(map(str.__eq__, translator.translate(SOURCES), TARGETS)) >= 18


def test_scores_equal_sacrebleus_command_and_the_plain_likelihood(run, translator, cli):
    # Imperfect references, a blank source, and a pair far longer than any in training.
    sources = [*SOURCES, "", " ".join(SOURCES)]
    references = [*TARGETS[1:6], *TARGETS[5:], "Nothing.", " ".join(TARGETS)]
    files = write("test.en", sources), write("test.xx", references)
    scores = wordlab.evaluate(run, [f"data.test=[{files[0]},{files[1]}]"])
    output = cli("translate", run, "test.en").stdout
    command = [sys.executable, "-m", "sacrebleu", "test.xx", "-m", "bleu", "chrf", "-w", "6"]
    bleu, chrf = json.loads(subprocess.run(command, input=output, text=True, capture_output=True, check=True).stdout)
    assert 20 < bleu["score"] < 99
    assert (scores["test/bleu"], scores["test/chrf"]) == pytest.approx((bleu["score"], chrf["score"]), abs=1e-5)
    assert scores["test/bleu_signature"] == bleu["signature"]

    model = translator.model
    targets = model.target.encode(references)
    total = sum(log_prob(model, *pair) for pair in zip(model.source.encode(sources), targets, strict=True))
    assert scores["test/tokens"] == sum(len(ids) + 1 for ids in targets)
    assert scores["test/perplexity"] == pytest.approx(math.exp(-total / scores["test/tokens"]), rel=1e-4)


@torch.no_grad()
def log_prob(model, source, target):
    features = model.decode(torch.tensor([[END, *target]]), model.encode(*pad([source]))).features[0]
    logits = features @ model.output.weight.T + model.output.bias
    return -torch.nn.functional.cross_entropy(logits, torch.tensor([*target, END]), reduction="sum").item()


def test_a_sentence_alone_or_in_a_batch_gets_the_same_translations(translator, monkeypatch):
    monkeypatch.setattr("wordlab.tasks.translation.predictor.BLOCK_ROWS", 7)
    texts = [*SOURCES[:3], "The queen.", "old old cat in the the Paris boy"]
    for text, together in zip(texts, translator.n_best(texts, 3), strict=True):
        alone = translator.n_best(text, 3)
        assert [found.text for found in alone] == [found.text for found in together]
        assert [found.score for found in alone] == pytest.approx([found.score for found in together], abs=1e-4)


def test_one_output_line_for_each_input_line_in_order(run, translator, cli):
    lines = [
        SOURCES[0],
        "",
        " \t",
        SOURCES[1].replace(" ", "\r", 1),
        " ".join(SOURCES * 20),
        "猫" * 500,
        "12.",
        SOURCES[2],
    ]
    output = cli("translate", run, stdin="\n".join(lines)).stdout.split("\n")
    each = translator.translate(SOURCES)
    assert output[:5] == [each[0], "", "", each[1], " ".join(each * 20)]
    assert output[5:] == ["猫" * 500, "12.", each[2], ""]


def test_n_best_lists_different_translations_with_true_scores(run, translator, cli):
    result = cli("translate", run, "--n-best", 7, "--length-penalty", 0.5, stdin=f"{SOURCES[0]}\n\n")
    first, blank = map(json.loads, result.stdout.splitlines())
    assert blank["translation"] == ""
    assert len({found["text"] for found in first["n_best"]}) == len(first["n_best"]) > 5
    scores = [found["score"] for found in first["n_best"]]
    assert scores == sorted(scores, reverse=True)
    model = translator.model
    (source,), (target,) = model.source.encode(SOURCES[:1]), model.target.encode([first["translation"]])
    expected = log_prob(model, source, target)
    assert first["n_best"][0]["log_prob"] == pytest.approx(expected, abs=1e-4)
    assert scores[0] == pytest.approx(expected / (len(target) + 1) ** 0.5, abs=1e-4)


def test_an_absurd_beam_is_refused(run, cli):
    result = cli("translate", run, "--beam", 10**9, stdin="The man.")
    assert result.exit_code != 0
    assert "1 to 1000" in result.stderr


def test_the_classic_recipe_on_words_survives_a_move_and_the_loss_of_its_data():
    sources, targets = zip(*(line.split("\t") for line in pair_lines(600, seed=0)), strict=True)
    write("train.de", sources), write("train.en", targets)
    data = ["data.train=[train.de,train.en]", "data.valid=null", "data.test=null", "data.tokenizer=unicode"]
    run = wordlab.train(["experiment=multi30k_classic", *data, *SMALL, "logger=none", "run_dir=first"])
    before = wordlab.load(run).translate(SOURCES)
    shutil.move("first", "moved")
    Path("train.de").unlink()
    assert wordlab.load("moved").translate(SOURCES) == before
    assert run.metrics["test/chrf"] > 50
    write("test.en.txt", TARGETS), write("test.de.txt", SOURCES)
    with pytest.raises(wordlab.WordlabError, match="from en to de"):
        wordlab.evaluate("moved", ["data.test=[test.en.txt,test.de.txt]", "data.text=null", "data.label=null"])
    assert wordlab.load("moved").align(SOURCES[0]) is None


def test_more_training_keeps_the_old_subwords_and_what_was_learned(run, translator):
    write("more.tsv", [*map("\t".join, PAIRS), "old " * 200 + "\tdlo"])
    settings = ["data.train=more.tsv", "data.holdout=0", "optimizer.lr=1e-4", "trainer.max_epochs=1", "logger=none"]
    more = wordlab.train([f"init_from={run.folder}", *settings])
    assert (more.metrics["train/pairs"], more.metrics["train/pairs_too_long"]) == (20, 1)
    assert more.metrics["train/loss"] < 1.2 * run.metrics["train/loss"]
    assert wordlab.load(more).model.target.pieces == translator.model.target.pieces


def test_a_plugin_gets_training_and_search_from_two_methods():
    @wordlab.register("bag_translator")
    class Bag(TranslationModel):
        """Predicts from the previous word and the mean of the source."""

        def __init__(self, source: Lexicon, target: Lexicon) -> None:
            super().__init__(source, target)
            self.read = torch.nn.EmbeddingBag(len(source), 32, padding_idx=END)
            self.previous = torch.nn.Embedding(len(target), 32)
            self.output = OutputLayer(32, len(target))

        def encode(self, source, lengths):
            return (self.read(source),)

        def decode(self, previous, state):
            return Decoded(self.previous(previous) + state[0][:, None], state)

    run = wordlab.train(["model=bag_translator", "optimizer.lr=0.05", "trainer.max_epochs=2", "logger=none"])
    assert run.metrics["test/chrf"] > 40


def test_bleu_splits_a_script_without_spaces_into_characters():
    references = ["我今天很喜欢那只猫。"]
    scores = translation_scores(["我今天很喜欢这只猫。"], references, tokenizer_for(references), lowercase=False)
    assert "tok:char" in scores["bleu_signature"]
    assert scores["bleu"] == pytest.approx(100 * (9 / 10 * 7 / 9 * 5 / 8 * 3 / 7) ** 0.25)


def test_a_rate_far_too_high_saves_no_model():
    rate = ["optimizer.lr=100", "optimizer.weight_decay=0", "trainer.max_steps=20"]
    with pytest.raises(wordlab.WordlabError, match=r"diverged.*optimizer.lr"):
        wordlab.train(["model=seq2seq", "model.dim=16", "model.beam=1", *rate, "logger=none", "run_dir=run"])
    assert not Path("run/model").exists()
