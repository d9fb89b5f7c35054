import random
from pathlib import Path

import pytest
from gensim.models.phrases import Phrases

import wordlab
from wordlab.data import phrases
from wordlab.data.corpus import Corpus
from wordlab.text.vocabulary import LINE_END


def made_up_lines(count):
    rng = random.Random(0)
    pieces = [f"w{n}" for n in range(40)] + ["new york", "new york city", "la la la la la", "york times", "city"]
    return [" ".join(rng.choices(pieces, k=rng.randrange(12))).split() for _ in range(count)]


def prepared(lines, **settings):
    Path("text.txt").write_text("".join(" ".join(line) + "\n" for line in lines))
    corpus = Corpus(train="text.txt", **settings)
    corpus.prepare()
    return corpus


def lines_of(corpus, split="train"):
    words = ["\n" if token == LINE_END else corpus.vocab.words[token] for token in corpus.tokens(split)[:]]
    return [line.split() for line in " ".join(words).split("\n")[:-1]]


@pytest.mark.parametrize(("score", "threshold"), [("count", 1.5), ("count", 3), ("npmi", 0.3)])
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_two_passes_join_what_gensim_joins(score, threshold, block, monkeypatch, tmp_path):
    monkeypatch.setenv("WORDLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(phrases, "BLOCK", block)
    lines = expected = made_up_lines(400)
    corpus = prepared(lines, phrases=2, phrase_score=score, phrase_threshold=threshold, phrase_min_count=3)
    for delimiter in "+=":  # gensim would take the first pass's new_york for a pair in the second
        scoring = "default" if score == "count" else score
        peer = Phrases(expected, min_count=3, threshold=threshold, scoring=scoring, delimiter=delimiter)
        expected = [peer[line] for line in expected]
    expected = [[token.replace("+", "_").replace("=", "_") for token in line] for line in expected]
    assert any(token.count("_") > 1 for line in expected for token in line)
    assert lines_of(corpus) == expected
    assert [corpus.vocab.tokenizer(" ".join(line)) for line in lines] == expected


def test_other_splits_get_the_training_phrases_and_punctuation_joins_nothing():
    Path("valid.txt").write_text("w1 new york\n" + "w2 w3\n" * 50)
    lines = made_up_lines(300) + [["yes", "!"]] * 10
    corpus = prepared(lines, valid="valid.txt", phrases=1, phrase_score="npmi")
    assert lines_of(corpus, "valid")[:2] == [["w1", "new_york"], ["w2", "w3"]]
    assert lines_of(corpus)[-1] == ["yes", "!"]


@pytest.mark.parametrize("model", ["cbow", "svd"])
def test_a_run_applies_its_phrases_to_queries(model, cli):
    settings = [f"model={model}", "data.phrases=1", "data.phrase_score=npmi", "logger=none"]
    run = wordlab.train(settings, sentences=made_up_lines(400))
    vectors = wordlab.load(run)
    assert vectors.row("New York") == vectors.words.index("new_york")
    assert cli("neighbors", run, "New York").stdout == cli("neighbors", run, "new_york").stdout != ""
