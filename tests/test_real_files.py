"""Whole runs on what users really have: odd names, damaged folders, hostile text and wild settings."""

import csv
import json
import shutil
import sys
from pathlib import Path
from unicodedata import normalize

import pytest
import torch
from safetensors.torch import load_file

import wordlab
from wordlab import WordlabError

NAME = "mes données [1]=#${x}"
PLACES = ["Zürich", "Bogotá", "Йорк", "서울", "[b]\x1b[31m${oc.env:HOME}"]
TEXTS = [(f"café {number} à {place}", place) for number in range(12) for place in PLACES]
FILES = {
    "txt": "".join(f"{text}\n" for text, _ in TEXTS),
    "conll": "".join(text.replace(" ", "\tO\n") + "\tB-Cité\n\n" for text, _ in TEXTS),
    "tsv": "text\tlabel\n" + "".join(f"{text}\t{place}\n" for text, place in TEXTS),
}
MODELS = {  # for each command: a small model, and the kind of file that it learns from
    "tag": (["model=window", "model.hidden=8"], "conll"),
    "classify": (["model=mlp"], "tsv"),
    "score": (["model=feedforward_lm", "model.hidden=8", "model.dim=8"], "txt"),
    "translate": (["model=seq2seq", "model.dim=8", "model.beam=1"], "tsv"),
}
INPUT = "café 3 à Zürich\n\n서울 Йорк\n"


def train(verb, *overrides):
    settings, suffix = MODELS[verb]
    Path(f"{NAME}.{suffix}").write_text(normalize("NFD", FILES[suffix]), "utf-16")
    return wordlab.train([*settings, f"data.train={NAME}.{suffix}", "logger=none", "trainer.max_steps=4", *overrides])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each run is moved, and its data and vectors are deleted."""
    scratch, home = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("moved")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch)
        Path("v.txt").write_text("café 1 0 0 0 0 0 0 0\nzürich 0 1 0 0 0 0 0 0\nà 0 0 1 1 0 0 0 0\n", "utf-8")
        for verb in MODELS:
            vectors = [] if verb == "translate" else ["model.vectors=v.txt"]
            shutil.move(
                train(verb, f"run_dir={NAME} {verb}", "trainer.deterministic=true", *vectors).folder, home / verb
            )
    shutil.rmtree(scratch)
    return {verb: home / verb for verb in MODELS}


@pytest.mark.parametrize("verb", MODELS)
def test_input_gives_the_same_answers_however_it_is_saved(runs, cli, verb):
    clean = cli(verb, runs[verb], stdin=INPUT)
    assert (clean.exit_code, cli(verb, runs[verb], "--json", stdin=INPUT).stdout.count("\n")) == (0, 3)
    for content in [
        INPUT.encode("utf-8-sig"),
        INPUT.replace("\n", " \r\n").encode("utf-16"),
        INPUT.replace("\n", "\r").encode(),
        INPUT.replace(" ", "\r").encode(),
        INPUT.rstrip().encode(),
        normalize("NFD", INPUT).encode(),
    ]:
        Path(NAME).write_bytes(content)
        for result in cli(verb, runs[verb], NAME), cli(verb, runs[verb], stdin=content):
            assert normalize("NFC", result.stdout) == clean.stdout, content


def test_composed_input_finds_the_words_of_decomposed_training_text(runs):
    assert "Bogotá" in wordlab.load(runs["classify"]).classify("à Bogotá").probabilities
    assert wordlab.load(runs["tag"]).model.tags.kinds == ["Cité"]
    for verb in ("tag", "classify", "score"):
        assert "café" in json.loads((runs[verb] / "model/vocab/vocabulary.json").read_bytes())["words"]


def test_input_that_cannot_be_read_is_refused_with_its_cause(runs, cli):
    assert "The input, line 2, is not utf-8" in cli("tag", runs["tag"], stdin="a\né".encode("cp1252")).stderr
    assert cli("tag", runs["tag"], "--encoding", "cp1252", stdin="é".encode("cp1252")).stdout.startswith("é\t")
    assert "by a pipe" in cli("tag", runs["tag"], "Anna lives here").stderr
    assert "Try `wordlab classify`" in cli("tag", runs["classify"], stdin="a").stderr


@pytest.mark.parametrize("verb", MODELS)
def test_every_damaged_file_of_a_model_gets_one_line(runs, cli, verb):
    shutil.copytree(runs[verb] / "model", "run/model")
    for path in filter(Path.is_file, sorted(Path("run").rglob("*"))):
        whole = path.read_bytes()
        for content in (whole[: len(whole) // 2], b"", None):
            path.unlink() if content is None else path.write_bytes(content)
            result = cli(verb, "run", stdin=INPUT)
            assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1), path
            assert "damaged" in result.stderr or "no model/model.json" in result.stderr, path
        path.write_bytes(whole)


@pytest.mark.parametrize("verb", ["tag", "classify", "score"])
def test_text_cannot_steer_a_terminal(runs, cli, verb, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    shown = cli(verb, runs[verb], *["--top", "5"] * (verb == "classify"), stdin="\x1b]0;title\x07 \x9b2J").stdout
    assert "\N{REPLACEMENT CHARACTER}" in shown
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x9b", "\x1b[31m$"))


def test_an_error_that_quotes_a_file_cannot_either(cli):
    Path("a.csv").write_text("text,label\nfine,a\n\x1b[2J[red]x,\n")
    assert "'\N{REPLACEMENT CHARACTER}[2J[red]x'" in cli("train", "model=linear", "data.train=a.csv").stderr


@pytest.mark.parametrize("verb", MODELS)
def test_the_same_seed_gives_the_same_model(verb):
    first, again, other = (train(verb, "trainer.deterministic=true", f"seed={seed}").folder for seed in (5, 5, 6))
    for path in filter(Path.is_file, (first / "model").rglob("*")):
        assert path.read_bytes() == (again / path.relative_to(first)).read_bytes(), path
    weights = [load_file(run / "model/weights.safetensors") for run in (first, other)]
    assert not all(map(torch.equal, weights[0].values(), weights[1].values()))


@pytest.mark.parametrize("verb", MODELS)
def test_a_rate_far_too_high_stops_the_run_and_saves_no_model(verb):
    with pytest.raises(WordlabError, match=r"diverged.*optimizer.lr"):
        train(verb, "optimizer.lr=1e30", "run_dir=run")
    assert not Path("run/model").exists()


@pytest.mark.parametrize("verb", ["tag", "classify", "score"])
def test_a_vocabulary_that_comes_out_empty_leaves_no_folder(verb):
    with pytest.raises(WordlabError, match=r"Lower data.min_count"):
        train(verb, "data.min_count=1000", "run_dir=run")
    assert not Path("run").exists()


def test_a_stray_test_label_is_named_before_any_training():
    Path("train.csv").write_text("word,score\n" + "".join(f"w{number},{number}.5\n" for number in range(30)))
    Path("test.csv").write_text("word,score\nw1,1.5\nw2,n/a\n")
    with pytest.raises(WordlabError, match=r"test.csv, line 3: the label 'n/a' is not a number"):
        wordlab.train(["model=linear", "data.train=train.csv", "data.test=test.csv", "logger=none", "run_dir=run"])
    assert not Path("run").exists()


def test_a_sweeps_objective_is_the_best_validation_score_not_the_last_or_the_test_score():
    for split, sign in {"train": 1, "valid": -1}.items():  # so that each epoch makes validation worse
        Path(f"{split}.csv").write_text("text,label\n" + f"good,{sign * 1.5}\nbad,{sign * -1.5}\nmeh,0\n" * 8)
    data = ["data.train=train.csv", "data.valid=valid.csv", "data.test=train.csv"]
    (job,) = wordlab.sweep(["model=linear", *data, "trainer.max_epochs=4", "logger=csv", "seed=1"])
    with (job.run.folder / "history/metrics.csv").open() as file:
        history = [float(row["valid/rmse"]) for row in csv.DictReader(file) if row.get("valid/rmse")]
    assert job.run.cost() == pytest.approx(history[0])
    assert job.run.metrics["test/rmse"] < history[0] < history[3]
