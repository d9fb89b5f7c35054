import csv
import gzip
import struct
from functools import partial
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import wordlab
from wordlab import WordlabError
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors

WORDS = ["the", "Zoë", "東京", "a\xa0b", "7", '"', "#"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)


def read(content, name="vectors.txt", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return wordlab.load(name, **options)


@pytest.mark.parametrize(
    ("name", "format", "options"),
    [
        ("v.txt", None, {}),
        ("v.txt.gz", "word2vec", {}),
        ("v.bin", None, {"binary": True}),
        ("v.bin.bz2", None, {"binary": True}),
        ("v.txt", "glove", {"no_header": True}),
    ],
)
def test_we_and_gensim_read_each_others_files(name, format, options):
    Vectors(Vocabulary(WORDS), MATRIX).export(name, format)
    peer = KeyedVectors.load_word2vec_format(name, **options)
    assert peer.index_to_key == WORDS
    assert np.array_equal(peer.vectors, MATRIX)
    peer.save_word2vec_format(f"peer-{name}", binary="binary" in options, write_header=format != "glove")
    for ours in map(wordlab.load, [name, f"peer-{name}"]):
        assert ours.words == WORDS
        assert np.array_equal(ours.matrix, MATRIX)


@given(
    words=st.lists(
        st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1).map(partial(normalize, "NFC")),
        min_size=3,
        max_size=3,
        unique=True,
    ),
    matrix=arrays(
        np.float32, st.tuples(st.just(3), st.integers(2, 6)), elements=st.floats(-(2.0**40), 2.0**40, width=32)
    ),
    format=st.sampled_from(["word2vec", "word2vec-binary", "glove"]),
)
def test_any_vectors_come_back_exactly(tmp_path_factory, words, matrix, format):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    Vectors(Vocabulary(words), matrix).export(path, format, overwrite=True)
    back = Vectors.read(path)
    assert back.words == words
    assert np.array_equal(back.matrix, matrix)


@pytest.mark.parametrize(
    "content",
    [
        "a 1 2\nb 3 4",
        "2 2\r\na 1 2 \r\nb 3 4 \r\n",
        "\ufeff2 2\n\na 1.0 2e0\n\nb +3 4.\n\n",
        "a\t1\t2\nb\t3\t4\n",
        "2 2\na 1,0 2,0\nb 3,0 4,0\n",
        "a, 1.0, 2.0\nb, 3.0, 4.0\n",
        "a;1,0;2,0;\nb;3,0;4,0;\n",
        ",0,1\na,1.0,2.0\nb,3.0,4.0\n",
        "word 0 1\na 1.0 2.0\nb 3.0 4.0\n",
        "\t0\t1\na\t1.0\t2.0\nb\t3.0\t4.0\n",
        "Word;1;2\na;1,0;2,0\nb;3,0;4,0\n",
        "Our vectors\n2 2\na 1 2\nb 3 4\n",
        "2 2\na  1   2\nb 3 4\n".encode("utf-16"),
        b"2 2\na " + struct.pack("<2f", 1, 2) + b"b " + struct.pack("<2f", 3, 4),
    ],
)
def test_files_as_people_save_them(content):
    vectors = read(content)
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[1, 2], [3, 4]])


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_whose_columns_are_numbered_as_pandas_does(separator):
    rows = [
        [word, *(str(x).replace(".", "," if separator == ";" else ".") for x in row)]
        for word, row in zip(WORDS, MATRIX, strict=True)
    ]
    with Path("v.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["", *range(5)], *rows])
    vectors = wordlab.load("v.csv")
    assert vectors.words == WORDS
    assert np.array_equal(vectors.matrix, MATRIX)


def test_accents_are_found_in_either_form_and_a_word_given_in_both_keeps_both_rows():
    assert read("cafe\u0301 1 2\nb 3 4\n")["café"].tolist() == [1, 2]
    assert read("cafe\u0301 1 2\ncafé 3 4\n").words == ["cafe\u0301", "café"]


def test_a_header_that_claims_more_than_the_file_can_hold_is_refused_before_the_rows_are_read():
    with pytest.raises(WordlabError, match="cut short: its first line says 3,000,000 vectors"):
        read("3000000 2\n" + "a 1 2\n" * 1000 + "no vector\n")


def test_a_failed_export_replaces_nothing(cli):
    read("a 1 2\nb 3 4\n")
    Path("board/metadata.tsv").mkdir(parents=True)
    Path("board/vectors.tsv").write_text("old")
    assert "is a folder" in cli("export", "vectors.txt", "board", "--force").stderr
    assert "is a folder" in cli("export", "vectors.txt", "board", "--force", "--format", "projector").stderr
    assert "is a file" in cli("export", "vectors.txt", "vectors.txt/inside.txt").stderr
    assert "no format for vectors is CSV" in cli("export", "vectors.txt", "board/vectors.csv").stderr
    assert sorted(path.name for path in Path("board").iterdir()) == ["metadata.tsv", "vectors.tsv"]
    assert Path("board/vectors.tsv").read_text() == "old"


def test_odd_words_keep_their_rows_and_are_counted(caplog):
    vectors = read("a 1 2\n. . . 3 4\na 5 6\nat home 7 8\nx\xa0y 9 10\nb 11 12\n")
    assert vectors.words == ["a", ". . .", "at home", "x\xa0y", "b"]
    assert vectors.matrix[:, 0].tolist() == [1, 3, 7, 9, 11]
    assert "1 repeated" in caplog.text
    vectors.export("out.txt")
    assert KeyedVectors.load_word2vec_format("out.txt")["at_home"].tolist() == [7, 8]


def test_export_keeps_words_apart_that_differ_by_a_space():
    read("a b 1 2\na_b 3 4\nc 5 6\n").export("out.txt")
    assert list(wordlab.load("out.txt")) == ["a_b_", "a_b", "c"]


def test_a_word_that_was_cut_inside_a_character(caplog):
    vectors = read(b"2 1\ncaf\xc3 " + struct.pack("<f", 1) + b"\nb " + struct.pack("<f", 2) + b"\n")
    assert (vectors.words, vectors.matrix.tolist()) == (["caf\ufffd", "b"], [[1], [2]])
    assert "half a character" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no word vectors"),
        ("just some text\nand more\n", "not a file of word vectors"),
        ("a 1 2\nb 3 4\nc 5\n", "line 3: expected a word and 2 numbers"),
        ("a 1.0 2.0\nb 3.0 4.0\nc 5.0 6.0 7.0\n", "line 3"),
        ("2 2\na 1 2 3\nb 4 5 6\n", "3 numbers, but its first line says 2"),
        ("0.1\t0.2\t0.3\n0.4\t0.5\t0.6\n", "numbers and no words"),
        (",word,0,1\n0,a,0.1,0.2\n1,b,0.3,0.4\n", "line 2: the rows are numbered"),
        ('"V1" "V2"\n"a" 0.1 0.2\n"b" 0.3 0.4\n', "in quotes"),
        ("a,0.1,0.2\nroute 66,,0.4\nb,0.5,0.6\n", "line 2: expected a word and 2 numbers"),
        ("a,0.1,0.2\nb,about 3,0.4\nc,0.5,0.6\n", "line 2: expected a word and 2 numbers"),
        ("a 1 2\nb nan 4\n", "'b' holds NaN"),
        ("3 2\na 1 2\nb 3 4\n", "holds 2 whole vectors, but its first line says 3"),
        ("999999999999 2\na 1 2\n", "first line says"),
        pytest.param("a" + " 1" * 100_001, "The limit is", id="too wide"),
        ("1 999999999999\na 1 2\n", "The limit is"),
        (b"2 2\na " + struct.pack("<2f", 1, 2) + b"\nb " + struct.pack("<f", 3), "holds 1 whole vectors"),
        ("café 1 2\n".encode("latin-1"), "line 1, is not utf-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, message):
    with pytest.raises(WordlabError, match=message):
        read(content)


def test_a_truncated_archive_is_refused():
    with pytest.raises(WordlabError, match="cannot be read"):
        read(gzip.compress(b"a 1 2\nb 3 4\n")[:-9], "v.txt.gz")


def test_export_never_overwrites_unasked_and_writes_the_projectors_folder(cli):
    read("a 1 2\nb 3 4.5\n")
    assert "exists" in cli("export", "vectors.txt", "vectors.txt").stderr
    assert cli("export", "vectors.txt", "board", "--format", "projector").exit_code == 0
    assert np.loadtxt("board/vectors.tsv", delimiter="\t").tolist() == [[1, 2], [3, 4.5]]

    from google.protobuf import text_format
    from tensorboard.plugins.projector import ProjectorConfig

    (config,) = text_format.Parse(Path("board/projector_config.pbtxt").read_text(), ProjectorConfig()).embeddings
    assert Path("board", config.tensor_path).exists()
    assert Path("board", config.metadata_path).read_text() == "a\nb\n"


def test_every_shared_file_loads_as_in_gensim(shared_data):
    paths = list((shared_data / "vectors").iterdir())
    assert len(paths) == 7
    for path in paths:
        encoding = "latin-1" if "pang_lee" in path.name else "utf-8"
        ours = wordlab.load(path, encoding)
        options = {"binary": path.suffix == ".bin", "no_header": "glove" in path.name}
        peer = KeyedVectors.load_word2vec_format(path, encoding=encoding, **options)
        assert ours.words == peer.index_to_key
        assert np.array_equal(ours.matrix, peer.vectors)
