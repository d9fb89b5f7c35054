"""Language models through `wordlab train` and the commands that follow it."""

import json
import math
import random
from pathlib import Path

import pytest
import torch
from pytorch_lightning import LightningModule, Trainer

import wordlab
from wordlab.errors import WordlabError
from wordlab.experiment.composition import ConfigSource, compose
from wordlab.experiment.validation import complete
from wordlab.tasks.language_modeling.averaging import TriggeredAveraging

SOUNDS = {"cat": "purrs", "dog": "barks", "owl": "hoots", "cow": "moos"}
NEURAL = ["model.dim=24", "model.hidden=24", "model.bptt=12", "optimizer.lr=0.03", "trainer.max_epochs=3"]
MODELS = {
    "ngram": [],
    "feedforward_lm": NEURAL,
    "rnn_lm": [*NEURAL, "model.layers=1"],
    "pointer_sentinel": [*NEURAL, "model.layers=1"],
    "awd_lstm": [
        *NEURAL,
        "model.layers=1",
        "model.weight_drop=0.1",
        "model.input_dropout=0.1",
    ],
}


def lines(count, seed):
    """Each line has five tokens and one free choice of four, so the best perplexity is 4 ** (1 / 5)."""
    return "".join(f"the {name} {SOUNDS[name]} loudly\n" for name in random.Random(seed).choices(list(SOUNDS), k=count))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    texts = {"train": lines(1200, 0), "valid": lines(20, 1), "test": lines(20, 2) + "\n" + "zebra\n"}
    for split, text in texts.items():
        (folder / split).write_text(text)
    return [f"data.{split}={folder / split}" for split in texts] + ["logger=none"]


@pytest.fixture(scope="module")
def runs(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {
        name: wordlab.train([f"model={name}", *data, *settings, f"run_dir={folder / name}"])
        for name, settings in MODELS.items()
    }


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_and_scores_the_same_tokens(runs, name):
    metrics = runs[name].metrics
    assert metrics["valid/perplexity"] == pytest.approx(4 ** (1 / 5), rel=0.25)
    assert (metrics["test/tokens"], metrics["test/unknown_share"]) == (103, pytest.approx(1 / 103))
    right, wrong = wordlab.load(runs[name]).score(["the dog barks loudly", "the dog purrs loudly"])
    assert right.log_probability > wrong.log_probability


@pytest.mark.parametrize("name", ["ngram", "awd_lstm"])
def test_a_saved_model_scores_as_it_did_whatever_the_precision(runs, name):
    scores = wordlab.evaluate(runs[name], ["trainer.precision=32"])
    assert scores["test/perplexity"] == pytest.approx(runs[name].metrics["test/perplexity"], rel=1e-6)


def test_the_cache_can_be_switched_on_afterwards_and_helps_on_repeated_text(runs):
    Path("odd.txt").write_text("loudly purrs cat the\n" * 30)
    plain, cached = (wordlab.evaluate(runs["rnn_lm"], ["data.test=odd.txt", f"model.cache={n}"]) for n in (0, 50))
    assert cached["test/perplexity"] < plain["test/perplexity"] / 2


def test_test_perplexity_of_one_line_is_that_lines_score(runs):
    Path("line.txt").write_text("the cat barks loudly " * 300)  # longer than a scored chunk
    scores = wordlab.evaluate(runs["pointer_sentinel"], ["data.test=line.txt"])
    line = wordlab.load(runs["pointer_sentinel"]).score(Path("line.txt").read_text())
    assert (scores["test/tokens"], scores["test/perplexity"]) == (1201, pytest.approx(line.perplexity))


def test_score_prints_a_line_for_each_line(runs, cli):
    text = "the cat purrs loudly\r\n\r\nthe\rcat\u2028zebra"
    plain = cli("score", runs["rnn_lm"], stdin=text).stdout.splitlines()
    first, blank, last = map(json.loads, cli("score", runs["rnn_lm"], "--json", stdin=text).stdout.splitlines())
    assert plain[:2] == [f"{first['log_probability']:.4f}\t{first['perplexity']:.2f}\tthe cat purrs loudly", ""]
    assert len(plain) == 3 and blank["tokens"] == ["<eos>"]
    assert (last["tokens"], last["unknown"]) == (["the", "cat", "zebra", "<eos>"], ["zebra"])
    assert last["log_probability"] == pytest.approx(-sum(last["surprisals"]), abs=1e-4)
    assert last["perplexity"] == pytest.approx(math.exp(-last["log_probability"] / 4), rel=1e-4)


def test_an_impossible_line_is_still_json(data, cli):
    run = wordlab.train(["model=ngram", "model.smoothing=none", *data])
    assert json.loads(cli("score", run, "--json", stdin="cat the").stdout)["perplexity"] is None


@pytest.mark.parametrize("name", ["ngram", "rnn_lm"])
def test_generate_continues_the_prompt_and_repeats_with_its_seed(runs, cli, name):
    greedy = cli("generate", runs[name], "--prompt", "the cow moos loudly\nthe owl", "--length", 3, "--temperature", 0)
    assert greedy.stdout == "the cow moos loudly\nthe owl hoots loudly\n\n"
    texts = [cli("generate", runs[name], "--temperature", 20, "--length", 99, "--seed", n).stdout for n in (0, 0, 1)]
    assert texts[0] == texts[1] != texts[2] and "<unk>" not in "".join(texts)


@pytest.mark.parametrize("option", ["--top-p=0", "--top-k=0", "--temperature=nan", "--length=0"])
def test_generate_refuses_senseless_options(runs, cli, option):
    result = cli("generate", runs["ngram"], option)
    assert result.exit_code and "must be" in result.stderr


def test_gradient_flow_is_drawn_for_recurrent_runs_only(runs, cli):
    result = cli("gradient-flow", runs["rnn_lm"], runs["awd_lstm"], "--distance", 5, "--plot", "flow.svg")
    assert len(result.stdout.splitlines()) == 2 + 2 and "<svg" in Path("flow.svg").read_text()
    assert "exists already" in cli("gradient-flow", runs["rnn_lm"], "--plot", "flow.svg").stderr
    assert "ngram has none" in cli("gradient-flow", runs["ngram"]).stderr


def test_a_model_started_from_vectors_stands_without_them(data):
    Path("vectors.txt").write_text("zebra 1 1 1\ncat 1 0 0\ndog 0 1 0\n")
    run = wordlab.train(["model=feedforward_lm", "model.vectors=vectors.txt", "trainer.max_steps=1", *data])
    Path("vectors.txt").unlink()
    assert wordlab.load(run).model.embedding.weight.shape == (12, 3)
    assert wordlab.evaluate(run)["test/perplexity"] == pytest.approx(run.metrics["test/perplexity"])


def test_irnn_survives_the_default_rate_and_size():
    run = wordlab.train(["model=rnn_lm", "model.cell=irnn", "trainer.max_steps=120", "logger=none"])
    assert run.metrics["valid/perplexity"] < len(wordlab.load(run).symbols) / 4


def test_a_rate_far_too_high_stops_the_run(data):
    with pytest.raises(WordlabError, match="diverged"):
        wordlab.train(["model=rnn_lm", *data, *NEURAL, "optimizer.lr=100", "optimizer.weight_decay=0", "run_dir=run"])
    assert not Path("run/model").exists()


def test_a_corpus_that_marks_its_own_unknown_words_keeps_that_mark():
    Path("text.txt").write_text("a <unk> b\n" * 50)
    lm = wordlab.load(wordlab.train(["model=ngram", "data.train=text.txt", "data.tokenizer=whitespace", "logger=none"]))
    stranger, mark = lm.score(["a zebra b", "a <unk> b"])
    assert mark.perplexity < 1.1
    assert stranger.log_probability == pytest.approx(mark.log_probability - math.log(4))


def test_gibberish_ranks_below_a_sentence_even_where_unknown_words_are_common():
    Path("text.txt").write_text("".join(f"x{n} y{n} z{n}\nthe w{n % 50} came\n" for n in range(200)))
    lm = wordlab.load(wordlab.train(["model=ngram", "data.train=text.txt", "logger=none"]))
    assert lm.score("qqk zzv wwp").log_probability < lm.score("the w7 came").log_probability


@pytest.mark.parametrize(("name", "setting"), [("ngram", "k=5"), ("rnn_lm", "cache_weight=0.5")])
def test_a_setting_that_would_do_nothing_is_refused(name, setting):
    with pytest.raises(WordlabError, match="Add model"):
        wordlab.train([f"model={name}", f"model.{setting}"])


def test_generated_punctuation_is_joined_as_in_the_raw_text():
    Path("text.txt").write_text("Well, Anna's cat (a tom) purrs.\n" * 50)
    lm = wordlab.load(wordlab.train(["model=ngram", "data.train=text.txt", "logger=none"]))
    assert lm.generate("Well", 10, temperature=0) == "Well, Anna's cat (a tom) purrs."


def test_score_can_use_the_cache(runs, cli):
    line = "loudly purrs cat the " * 5
    plain, cached = (cli("score", runs["rnn_lm"], "--cache", size, stdin=line).stdout for size in (0, 50))
    assert float(cached.split()[0]) > float(plain.split()[0])
    assert "needs a neural model" in cli("score", runs["ngram"], "--cache", 5, stdin=line).stderr


@pytest.mark.parametrize(
    ("recipe", "hidden"), [("lstm_200", 200), ("lstm_650", 650), ("pointer_sentinel", 650), ("awd_lstm", 1150)]
)
def test_recipes_are_valid_and_keep_the_whole_vocabulary(recipe, hidden):
    config = complete(compose([f"experiment=wikitext2_{recipe}"], ConfigSource()))
    assert (config["model"]["hidden"], config["optimizer"]["name"], config["data"]["min_count"]) == (hidden, "sgd", 1)


@pytest.mark.filterwarnings("ignore")
def test_averaging_starts_after_a_setback_and_leaves_training_alone():
    class Climber(LightningModule):
        """Its one weight rises by 1 in each step."""

        def __init__(self):
            super().__init__()
            self.weight, self.validated = torch.nn.Parameter(torch.zeros(())), []

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=1)

        def training_step(self, batch):
            return -self.weight

        def validation_step(self, batch):
            self.validated.append(self.weight.item())
            self.log("score", [5.0, 3.0, 4.0, 4.0, 1.0, 1.0][self.current_epoch], batch_size=1)

    climber, averaging = Climber(), TriggeredAveraging("score", patience=1)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "num_sanity_val_steps": 0}
    Trainer(accelerator="cpu", max_epochs=6, callbacks=[averaging], **quiet).fit(climber, [0, 0], [0])
    assert climber.validated == pytest.approx([2, 4, 6, 8, (9 + 10) / 2, (9 + 10 + 11 + 12) / 4])


def test_wikitext_2_has_its_known_token_count(shared_data):
    files = [f"data.{split}={shared_data}/wikitext-2/{split}.txt.xz" for split in ("train", "valid", "test")]
    run = wordlab.train(["model=ngram", "model.order=2", *files, "data.tokenizer=whitespace", "logger=none"])
    assert (run.metrics["test/tokens"], len(wordlab.load(run).symbols)) == (245_569, 33_278)
