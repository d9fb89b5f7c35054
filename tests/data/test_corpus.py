import csv
import json
import random
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from wordlab import WordlabError
from wordlab.data import token_cache
from wordlab.data.corpus import Corpus
from wordlab.text.tokenizer import Tokenizer
from wordlab.text.vocabulary import LINE_END, UNKNOWN

LINES = ["NA", 'She said, "null; 007".', "Zoë ate."]
TOKENS = ["NA", "\n", *'She said , " null ; 007 " .'.split(), "\n", "Zoë", "ate", ".", "\n"]  # noqa: SIM905


def prepared(**settings):
    corpus = Corpus(**settings)
    corpus.prepare()
    return corpus


def words(corpus, split="train"):
    names = {LINE_END: "\n", UNKNOWN: "?", **dict(enumerate(corpus.vocab.words))}
    return [names[token] for token in corpus.tokens(split)[:].tolist()]


def write(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def test_every_kind_of_source_gives_the_same_tokens():
    rows = [{"id": at, "Body": line} for at, line in enumerate(LINES)]
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "Body"], *(row.values() for row in rows)])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    write("a.jsonl", map(json.dumps, rows))
    write("dataset/train.jsonl", map(json.dumps, rows))
    pieces = [write(f"folder/{at}.txt", [line]) for at, line in enumerate(LINES)]
    for source in [write("a.txt", LINES), "folder", "folder/*.txt", pieces]:
        assert words(prepared(train=source)) == TOKENS, source
    for source in ["a.csv", "a.jsonl", "a.parquet", "hf:dataset"]:
        assert words(prepared(train=source, text="body")) == TOKENS, source


def test_a_column_of_plain_text_is_refused():
    Path("plain.txt").write_text("one two three\n")
    with pytest.raises(WordlabError, match="plain text with no column 'body'"):
        Corpus(train="plain.txt", text="body").prepare()


def test_a_column_that_cannot_be_told_is_asked_for():
    write("a.csv", ["title,body", "a,b"])
    with pytest.raises(WordlabError, match=r"data.text.*1 is 'title', 2 is 'body'"):
        prepared(train="a.csv")


@pytest.mark.parametrize("kind", ["unicode", "whitespace"])
def test_blocks_give_what_the_tokenizer_gives_line_by_line(kind, monkeypatch):
    monkeypatch.setattr(token_cache, "BLOCK", 64)
    monkeypatch.setattr(token_cache, "_REMEMBERED", 40)
    rng, tokenizer = random.Random(0), Tokenizer(kind, lowercase=True)
    lines = ["".join(rng.choices("aaabBé中.,'  \t\u00a0\u2028", k=rng.choice([0, 5, 500]))) for _ in range(60)] + ["z"]
    corpus = prepared(train=write("a.txt", lines), tokenizer=kind, lowercase=True)
    expected = [token for line in lines for token in [*tokenizer(line), "\n"]]
    assert words(corpus) == expected
    counts = Counter(token for token in expected if token != "\n")
    assert list(zip(corpus.vocab.words, corpus.vocab.counts, strict=True)) == counts.most_common()


def test_rare_words_are_unknown():
    write("a.txt", ["b a b c a b"])
    assert words(prepared(train="a.txt", min_count=2)) == [*"bab?ab\n"]
    assert words(prepared(train="a.txt", max_vocab=1)) == [*"b?b??b\n"]
    with pytest.raises(WordlabError, match=r"data.min_count"):
        prepared(train="a.txt", min_count=4)
    with pytest.raises(WordlabError, match="no text in"):
        prepared(train=write("empty.txt", [" ", ""]))


def test_the_vocabulary_comes_from_the_training_text_alone():
    corpus = prepared(train=write("a.txt", ["a b"]), test=write("b.txt", ["b c"]))
    assert words(corpus, "test") == ["b", "?", "\n"]
    assert corpus.tokens("valid") is None


def test_the_cache_follows_content_and_options(monkeypatch, tmp_path):
    monkeypatch.setenv("WORDLAB_CACHE", str(tmp_path / "cache"))

    def entries():
        return len([path for path in (tmp_path / "cache" / "tokens").iterdir() if path.is_dir()])

    prepared(train=write("a.txt", ["One two"]))
    prepared(train=write("copy.txt", ["One two"]), max_vocab=1)
    assert entries() == 1
    assert words(prepared(train="a.txt", lowercase=True)) == ["one", "two", "\n"]
    assert words(prepared(train=write("a.txt", ["Six ten"]))) == ["Six", "ten", "\n"]
    assert entries() == 3


def test_held_out_text_is_whole_lines_taken_out_of_training():
    write("a.txt", [f"line n{number}" for number in range(200)])
    corpus = prepared(train="a.txt", holdout=0.1)
    train, valid, test = (words(corpus, split) for split in ("train", "valid", "test"))
    assert len(train) + len(valid) + len(test) == 600
    assert valid == test == ["line", "?", "\n"] * 20
    assert words(prepared(train="a.txt", holdout=0.1)) == train
    assert words(prepared(train="a.txt", holdout=0.1, split_seed=1)) != train
