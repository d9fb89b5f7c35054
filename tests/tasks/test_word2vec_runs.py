"""Skip-gram and CBOW through `wordlab.train`."""

import json
from pathlib import Path

import numpy as np
import pytest

import wordlab
from wordlab.sample.corpus import sentences


def train(*overrides, **keywords):
    return wordlab.train(["logger=none", *overrides], **keywords)


def log_of(run):
    return (run.folder / "train.log").read_text()


@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_the_kernels_learn_the_samples_analogies(model, objective):
    run = train(f"model={model}", f"model.objective={objective}", "trainer.deterministic=true")
    assert run.metrics["test/analogy_accuracy"] > 0.5
    assert "torch loss" not in log_of(run)


def test_the_full_softmax_learns_them_too():
    run = train("model=cbow", "model.objective=softmax", "model.dim=32", "trainer.max_epochs=2")
    assert run.metrics["test/analogy_accuracy"] > 0.3


@pytest.mark.parametrize(
    "override", ["optimizer=adam", "optimizer.momentum=0.5", "trainer.gradient_clip_val=1", "trainer.precision=64"]
)
def test_a_setting_that_the_kernel_lacks_selects_the_torch_path(override):
    run = train(override, "trainer.max_steps=3")
    assert f"does not implement {override.partition('=')[0]}" in log_of(run)


def test_the_deterministic_mode_repeats_a_run_exactly():
    first, again, other = (
        wordlab.load(train("trainer.deterministic=true", "trainer.max_epochs=2", *overrides)).matrix
        for overrides in (["threads=1"], ["threads=3"], ["seed=1"])
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("overrides", [["optimizer.lr=5"], ["optimizer.lr=1000", "model.objective=softmax"]])
def test_a_rate_far_too_high_stops_and_saves_nothing(overrides):
    with pytest.raises(wordlab.WordlabError, match=r"diverged.*optimizer.lr"):
        train(*overrides, "run_dir=run")
    assert not Path("run/model").exists()


def test_every_token_of_one_long_line_trains():
    Path("line.txt").write_text("filler words " * 2_500_000 + "alpha omega " * 2000)
    run = train("data.train=line.txt", "trainer.max_epochs=1", "model.dim=16")
    assert run.metrics["train/tokens_per_second"] * run.metrics["train/seconds"] == pytest.approx(5_004_001)
    assert np.linalg.norm(wordlab.load(run)["omega"]) > 0.25  # it starts below this: 16 values of at most 1/16


def test_the_loss_on_other_text_is_reported_and_repeats():
    Path("valid.txt").write_text("\n".join(sentences(200, seed=1)))
    run = train("data.valid=valid.txt", "trainer.max_epochs=2")
    assert run.metrics["valid/loss"] < 0.6 * 6 * np.log(2)
    assert wordlab.evaluate(run, ["data.test=valid.txt"])["test/loss"] == pytest.approx(run.metrics["valid/loss"])


def test_sentences_in_memory_and_the_tokenizer_that_queries_get(cli):
    tokens = train("data.min_count=1", "data.lowercase=false", sentences=[["U.S.", "Army"], ["army"]])
    assert wordlab.load(tokens).words == ["U.S.", "Army", "army"]
    assert tokens.metrics["test/analogy_coverage"] == 0

    raw = train("data.min_count=1", sentences=["Café, Paris!"])
    assert wordlab.load(raw).words == ["café", ",", "paris", "!"]
    answer = json.loads(cli("neighbors", raw, "CAFE\u0301", "--json").stdout)
    assert {entry["word"] for entry in answer} == {",", "paris", "!"}
