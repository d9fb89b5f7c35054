"""GloVe, SVD, subwords, senses and growing, through `wordlab.train`."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import wordlab
from wordlab.experiment.run_folder import load_model
from wordlab.sample.corpus import sentences
from wordlab.vectors.vectors import unit

MODELS = ["skipgram", "subword", "glove", "svd", "multi_prototype"]
SMALL_TEXT = list(sentences(300, seed=2))
NEW_TEXT = [line.lower().replace("paris", "lutetia") for line in sentences(6000, seed=5)]


def train(*overrides, **keywords):
    return wordlab.train(["logger=none", *overrides], **keywords)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    return {name: train(f"model={name}", "trainer.deterministic=true", f"run_dir={folder / name}") for name in MODELS}


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_the_sample_on_the_fast_path_and_scores_the_same_later(runs, name):
    run = runs[name]
    assert run.metrics["test/analogy_accuracy"] > (0.1 if name == "glove" else 0.9)
    assert "torch loss" not in (run.folder / "train.log").read_text()
    assert wordlab.evaluate(run)["test/analogy_accuracy"] == run.metrics["test/analogy_accuracy"]
    assert np.allclose(load_model(run.folder).word_vectors().matrix, wordlab.load(run).matrix, atol=1e-6)


@pytest.mark.parametrize("name", ["glove", "subword", "multi_prototype"])
def test_the_torch_path_lowers_the_loss_on_other_text(name):
    Path("valid.txt").write_text("\n".join(sentences(300, seed=3)))
    settings = [f"model={name}", "optimizer=adam", "data.valid=valid.txt", "trainer.max_epochs=3", "data.min_count=1"]
    still, moved = (train(*settings, f"optimizer.lr={lr}", sentences=SMALL_TEXT) for lr in (1e-9, 0.03))
    assert moved.metrics["valid/loss"] < 0.9 * still.metrics["valid/loss"]


def test_glove_stops_at_a_rate_far_too_high():
    with pytest.raises(wordlab.WordlabError, match="diverged"):
        train("model=glove", "optimizer.lr=1000")


@pytest.mark.parametrize("name", ["glove", "svd"])
def test_a_text_with_no_pairs_is_refused(name):
    with pytest.raises(wordlab.WordlabError, match="nothing to count"):
        train(f"model={name}", sentences=["one", "two"] * 5)


@pytest.mark.parametrize(("cells", "dim"), [("ppmi", 5), ("log", 5), ("raw", 5), ("ppmi", 400)])
def test_svd_equals_the_dense_factors(cells, dim):
    settings = [f"model.cells={cells}", f"model.dim={dim}", "model.window=2", "data.min_count=1"]
    settings += ["model.shift=1.5"] * (cells == "ppmi")
    found = wordlab.load(train("model=svd", *settings, sentences=SMALL_TEXT)).matrix
    counts = wordlab.cooccurrences(sentences=SMALL_TEXT, lowercase=True, window=2, weighting="distance").matrix()
    counts = counts.toarray().astype(float)
    contexts = counts.sum(0) ** 0.75
    ratio = counts / counts.sum(1, keepdims=True) / (contexts / contexts.sum())
    left, values, _ = np.linalg.svd(
        {"raw": counts, "log": np.log1p(counts), "ppmi": np.log((ratio / 1.5).clip(1))}[cells]
    )
    expected = left[:, :dim] * values[:dim] ** 0.5
    assert found.shape[1] == dim
    assert np.linalg.norm(found @ found.T - expected @ expected.T) < 0.01 * np.linalg.norm(expected @ expected.T)


def test_subwords_answer_for_unseen_words_from_a_moved_run(runs, cli):
    shutil.copytree(runs["subword"].folder / "model", "moved/model")
    vectors = wordlab.load("moved")
    assert "lisbonn" not in vectors
    assert json.loads(cli("neighbors", "moved", "Lisbonn", "--json").stdout)[0]["word"] == "lisbon"
    matrix, found = vectors.lookup(["Lisbonn", "Ω"])
    assert found.tolist() == [True, False]
    assert np.array_equal(matrix[0], vectors["lisbonn"])
    assert "not in the vocabulary" in cli("neighbors", "moved", "Ω").stderr


def test_a_words_vector_is_the_mean_of_its_row_and_its_ngrams(runs):
    vectors = wordlab.load(runs["subword"])
    own = load_model(runs["subword"].folder).embedding.weight[vectors.row("rome")].detach().numpy()
    ngrams = ["<ro", "rom", "ome", "me>", "<rom", "rome", "ome>", "<rome", "rome>", "<rome>"]
    assert np.allclose(vectors["rome"] * 11, own + vectors._spell("rome") * len(ngrams), atol=1e-5)


def test_senses_follow_the_topics_that_a_word_is_used_in(runs, cli):
    rng = random.Random(0)
    money, river = (["bank", *(f"{topic}{n}" for n in range(12))] for topic in ("money", "river"))
    text = [rng.sample(topic, 7) for topic in rng.choices([money, river], [2, 1], k=3000)]
    run = train("model=multi_prototype", "model.senses=2", "model.subsample=0", "trainer.max_epochs=2", sentences=text)

    def listed(*sentence):
        senses = json.loads(cli("senses", run, "bank", *sentence, "--json").stdout)
        return [(sense["sense"], {word[:5] for word in sense["neighbors"]}) for sense in senses]

    assert listed() == listed("money1 at the bank") == [("bank#1", {"money"}), ("bank#2", {"river"})]
    assert listed("The Bank of river3")[0] == ("bank#2", {"river"})
    vectors = wordlab.load(run)
    assert vectors.senses("bank")[0].share == pytest.approx(2 / 3, abs=0.05)
    assert vectors.neighbors("bank#2", 1)[0][0].startswith("river")
    assert "has no sense 3" in cli("neighbors", run, "bank#3").stderr
    assert "not among the sentence" in cli("senses", run, "bank", "money1").stderr
    assert "model=multi_prototype" in cli("senses", runs["svd"], "rome").stderr


@pytest.mark.parametrize("name", MODELS)
def test_new_words_join_and_old_ones_keep_their_place(runs, name):
    run = train(f"init_from={runs[name].folder}", "trainer.deterministic=true", sentences=NEW_TEXT)
    old, new = wordlab.load(runs[name]), wordlab.load(run)
    assert set(new.words) - set(old.words) == {"lutetia"}
    assert "paris" in dict(new.neighbors("lutetia", 30 if name == "glove" else 3))
    kept = new.lookup(old.words)[0]
    assert 0.9 < (unit(kept) * unit(old.matrix)).sum(1).min() < 1
    if name != "subword":  # whose n-grams other words share
        assert np.allclose(new["paris"], old["paris"], atol=1e-6)
    assert run.metrics["test/analogy_accuracy"] > runs[name].metrics["test/analogy_accuracy"] - 0.05


def test_a_tree_is_learnt_afresh_for_the_new_vocabulary():
    old = train("model.objective=hierarchical", "trainer.deterministic=true")
    new = wordlab.load(train(f"init_from={old.folder}", "trainer.deterministic=true", sentences=NEW_TEXT))
    assert "paris" in dict(new.neighbors("lutetia", 3))


@pytest.mark.parametrize(("override", "message"), [("model.dim=7", "do not fit"), ("data.phrases=1", "tokenizer")])
def test_growing_cannot_change_what_the_old_weights_mean(runs, override, message):
    with pytest.raises(wordlab.WordlabError, match=message):
        train(f"init_from={runs['skipgram'].folder}", override)
