"""Every reader against every way of saving a file, and against tables that the csv module makes up."""

import csv
import gzip
import io
import logging
import re
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordlab import WordlabError
from wordlab.text.labelled import read_labelled
from wordlab.text.numbers import to_numbers
from wordlab.text.pairs import read_pairs
from wordlab.text.running import running_text
from wordlab.text.tagged import read_tagged
from wordlab.vectors.questions import read_questions
from wordlab.vectors.ratings import read_ratings
from wordlab.vectors.reader import read_vectors


def composed(*texts):
    """The models' tokenizers do this to free text. Labels, tags and the words of vectors must come composed."""
    return [normalize("NFC", text) for text in texts]


def corpus(path, column=None):
    return [[line] for line in composed(*"".join(running_text(path, "utf-8", column, 64)).splitlines())]


def lexicon(path):
    words, labels = zip(*read_labelled(path), strict=True)
    return [list(row) for row in zip(composed(*words), to_numbers(labels).tolist(), strict=True)]


def tagged(path):
    sentences = enumerate(read_tagged(path), start=1)
    return [[at, *composed(token), tag] for at, pair in sentences for token, tag in zip(*pair, strict=True)]


def vectors(path):
    words, matrix = read_vectors(path)
    return [[word, *row] for word, row in zip(words, matrix.tolist(), strict=True)]


TEXTS = ["Zoë said so, twice", "NA", "007", 'a "quote"; two', "東京 и мир"]
WORDS = ["café", "null", "東京", "мир", "ice cream"]
TABLES = {  # a reader, a header, and rows which the reader gives back
    "corpus": (corpus, ["text"], [[text] for text in TEXTS]),
    "labelled": (
        lambda path: [[*composed(text), label] for text, label in read_labelled(path)],
        ["text", "label"],
        [[text, ["été", "hiver"][at % 2]] for at, text in enumerate(TEXTS)],
    ),
    "lexicon": (lexicon, ["word", "score"], [[word, at - 1.25] for at, word in enumerate(WORDS)]),
    "tagged": (
        tagged,
        ["sentence_id", "word", "tag"],
        [[1, "Zoë", "B-Privé"], [1, ",", "O"], [1, '"', "O"], [2, "東京", "B-LOC"], [2, ";", "O"]],
    ),
    "pairs": (
        lambda path: [composed(*pair) for pair in read_pairs([path])],
        ["source", "target"],
        [list(pair) for pair in zip(TEXTS, WORDS, strict=True)],
    ),
    "vectors": (vectors, ["word", "x", "y"], [[word, at + 0.5, -0.25] for at, word in enumerate(WORDS)]),
    "ratings": (
        lambda path: [[*composed(*pair.words), pair.rating] for pair in read_ratings(path)],
        ["word1", "word2", "score"],
        [[word, "tea", at + 0.5] for at, word in enumerate(WORDS)],
    ),
    "analogies": (
        lambda path: [composed(*words) for words in read_questions(path)["all"]],
        ["word1", "word2", "word3", "word4"],
        [WORDS[:4], WORDS[3::-1], ["a1", "b1", "c1", "d1"]],
    ),
}


def as_table(rows, delimiter=",", **options):
    text = io.StringIO()
    decimal = "," if delimiter == ";" else "."
    rows = [[str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in rows]
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


SAVED = {
    "clean": str.encode,
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "header case": lambda text: re.sub(".*", lambda line: line[0].upper(), text, count=1).encode(),
    "a title": lambda text: f"Our data, as of May\n\n{text}".encode(),
    "decomposed accents": lambda text: normalize("NFD", text).encode(),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("CSV", ";"), ("tsv", "\t")])
def test_a_table_reads_the_same_however_it_is_saved(kind, suffix, delimiter):
    read, header, rows = TABLES[kind]
    path = Path(f"données [1]=a,b #2.{suffix}")
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        for way, save in SAVED.items():
            path.write_bytes(save(as_table([header, *rows], delimiter, quoting=quoting)))
            assert read(path) == rows, (way, quoting)


@pytest.mark.parametrize("kind", ["corpus", "lexicon", "pairs", "vectors", "ratings", "analogies"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_with_no_header_keeps_its_first_row(kind, delimiter):
    read, _, rows = TABLES[kind]
    rows = rows[1:3] if kind == "corpus" else rows
    Path("a.csv").write_text(as_table(rows, delimiter), "utf-8")
    assert read(Path("a.csv")) == rows


@pytest.mark.parametrize("kind", TABLES)
def test_a_title_is_never_passed_over_in_silence(kind, caplog):
    read, header, rows = TABLES[kind]
    Path("a.csv").write_text("Our data\n" + as_table([header, *rows]), "utf-8")
    with caplog.at_level(logging.WARNING):
        read(Path("a.csv"))
    assert "a.csv, line 1: passing over 'Our data'" in caplog.text


@pytest.mark.parametrize("kind", TABLES)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(kind):
    read, header, rows = TABLES[kind]
    text = as_table([header, *rows])
    Path("old.csv").write_bytes(text.encode("cp1252", "replace"))
    Path("sheet.csv").write_bytes(b"PK\3\4\x14\0\0\0")
    Path("cut.csv.gz").write_bytes(gzip.compress(text.encode())[:-20])
    Path("folder.csv").mkdir()
    for name, cause in {
        "old.csv": r", line 2, is not utf-8 .* data\.encoding=",
        "sheet.csv": ", line 1, is not utf-8",
        "cut.csv.gz": " cannot be read",
        "folder.csv": " (cannot be read|is not a regular file)",
        "missing.csv": " cannot be read",
    }.items():
        with pytest.raises(WordlabError, match=name + cause):
            read(Path(name))


def test_a_first_pair_with_no_rating_is_not_lost_in_silence(caplog):
    Path("a.csv").write_text("cat,dog,n/a\ncar,bus,2\nsun,moon,3\n")
    assert len(read_ratings(Path("a.csv"))) == 2
    assert "line 1: passing over 'cat,dog,n/a'" in caplog.text
    Path("a.csv").write_text("word1,word2,score\ncat,dog,\ncar,bus,2\nsun,moon,3\n")
    with pytest.raises(WordlabError, match="line 2: expected two words and a rating"):
        read_ratings(Path("a.csv"))


@pytest.mark.parametrize("kind", ["tagged", "vectors", "ratings", "analogies"])
def test_a_corpus_on_one_line_is_refused_by_the_readers_of_short_rows(kind):
    Path("corpus.txt").write_text("word " * 900_000)
    with pytest.raises(WordlabError, match="line 1, has over 4,000,000 characters"):
        TABLES[kind][0](Path("corpus.txt"))


def test_a_cell_that_says_text_is_not_taken_for_a_header():
    Path("chat.csv").write_text("id,kind,body\n1,text,Hello\n2,text,Bye\n")
    Path("chat.tsv").write_text("id\tbody\n1\tpictures, text, sound\n2\tBye\n")
    for name, first in {"chat.csv": "Hello", "chat.tsv": "pictures, text, sound"}.items():
        assert corpus(Path(name), "body") == [[first], ["Bye"]]
    assert corpus(Path("chat.tsv")) == [["pictures, text, sound"], ["Bye"]]
    with pytest.raises(WordlabError, match=r"set data.text .* is 'body'"):
        corpus(Path("chat.csv"))


def test_a_corpus_in_a_text_file_is_a_table_if_it_has_the_column_that_is_asked_for():
    Path("sheet.txt").write_text("id\tBody\n1\tHello\n2\tBye\n", "utf-16")
    assert corpus(Path("sheet.txt"), "body") == corpus(Path("sheet.txt"), 2) == [["Hello"], ["Bye"]]
    Path("plain.txt").write_text("Hello, you\n")
    assert corpus(Path("plain.txt"), "body") == [["Hello, you"]]


def test_a_word_list_keeps_the_word_that_names_it():
    Path("words.csv").write_text("text\nbook\ntext\n")
    assert corpus(Path("words.csv")) == [["book"], ["text"]]


@pytest.mark.parametrize(
    "text",
    [
        "pos,word1,word2,raters,score\nN,cat,dog,13,1.5\nV,go,run,16,2\n",
        "t\tcat\tdog\t1.5\nt\tgo\trun\t2\n",
        "0,1,2\ncat,dog,1.5\ngo,run,2\n",
        '"w1" "w2" "score"\n"cat" "dog" 1.5\n"go" "run" 2\n',
    ],
)
def test_rated_pairs_are_found_among_other_columns(text):
    Path("pairs.txt").write_text(text)
    assert TABLES["ratings"][0](Path("pairs.txt")) == [["cat", "dog", 1.5], ["go", "run", 2]]


def test_a_rating_is_not_cut_at_a_decimal_comma():
    Path("pairs.csv").write_text("word1,word2,score\ncat,dog,1,5\ngo,run,2,25\n")
    with pytest.raises(WordlabError, match=r"line 2: is the rating 1 or 1\.5"):
        read_ratings(Path("pairs.csv"))


def test_analogies_keep_their_sections_in_a_spreadsheet():
    Path("q.csv").write_text("Capitals\n: world;;;\nOslo;Norway;San Juan;Puerto Rico\n;;;\n: gram1;;;\nx;xs;y;ys\n")
    assert read_questions("q.csv") == {
        "world": [["Oslo", "Norway", "San_Juan", "Puerto_Rico"]],
        "gram1": [["x", "xs", "y", "ys"]],
    }
    Path("q.csv").write_text("answer,word2,word3,word1\nys,xs,y,x\n")
    assert read_questions("q.csv") == {"all": [["x", "xs", "y", "ys"]]}


CELL = st.text("aé中 ,;\t\n\"'\\#=0.\u2028", min_size=1, max_size=8).map(str.strip).filter(bool)
ROWS = st.lists(st.tuples(CELL, CELL.map("x{}".format)), min_size=1, max_size=6)


@given(ROWS, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
def test_any_cells_come_back(tmp_path_factory, rows, delimiter, quoting, windows):
    rows = [tuple(re.sub(" +\n", "\n", cell) for cell in row) for row in rows]
    text = as_table([("text", "label"), *rows], delimiter, quoting=quoting)
    path = tmp_path_factory.getbasetemp() / ("any.tsv" if delimiter == "\t" else "any.csv")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-16") if windows else text.encode())
    assert read_labelled(path) == read_pairs([path]) == rows


LINE = st.text('aé ,"\r\x0b\x0c\x1c\x85\u2028\u2029', max_size=6)


@given(st.lists(st.tuples(LINE, LINE), min_size=1, max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_any_lines_stay_aligned(tmp_path_factory, pairs, end):
    paths = [tmp_path_factory.getbasetemp() / name for name in ("any.de", "any.en")]
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_bytes("".join(line + end for line in lines).encode())
    words = [[side.split() for side in pair] for pair in pairs]
    assert [[side.split() for side in pair] for pair in read_pairs(paths)] == list(filter(any, words))
