"""Queries and scores against gensim's and SciPy's."""

import hashlib
import json
import random
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

import wordlab
from wordlab import WordlabError
from wordlab.metrics import vector_scores
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import SenseVectors, Vectors, analogies
from wordlab.vectors.ratings import read_ratings, score_ratings, spearman


@pytest.fixture
def peer():
    """Noisy parallelograms in v.txt, with some words in two cases, and questions on them in q.txt."""
    rng, pick = np.random.default_rng(0), random.Random(0)
    words = [f"{side}{n}" for n in range(30) for side in "ab"] + ["A3", "B4", "B5"]
    rows, sides = rng.normal(size=(30, 12)), dict(zip("ab", rng.normal(size=(2, 12)), strict=True))
    matrix = np.float32([rows[int(word[1:])] + sides[word[0].lower()] + rng.normal(0, 0.5, 12) for word in words])
    Vectors(Vocabulary(words), matrix).export("v.txt")
    asked = ["a{0} B{0} A{1} b{1}".format(*pick.sample(range(33), 2)) for _ in range(300)]
    Path("q.txt").write_text("\n".join([": nouns", *asked[:200], ": gram1", *asked[200:]]))
    return KeyedVectors.load_word2vec_format("v.txt")


@pytest.mark.parametrize("candidates", [40, 30_000])
def test_analogy_accuracy_is_gensims(peer, candidates, monkeypatch):
    monkeypatch.setattr(analogies, "COSINES_HELD", 1000)
    scores = wordlab.evaluate("v.txt", ["data.analogies=q.txt", f"data.analogy_candidates={candidates}"])
    accuracy, sections = peer.evaluate_word_analogies("q.txt", restrict_vocab=candidates)
    assert 0.2 < scores["test/analogy_accuracy"] == accuracy < 0.9
    right, asked = ([len(s["correct"]) + len(s["incorrect"]) * wrong for s in sections] for wrong in (0, 1))
    assert scores["test/analogy_accuracy/nouns"] == scores["test/analogy_semantic"] == right[0] / asked[0]
    assert scores["test/analogy_syntactic"] == right[1] / asked[1]
    assert scores["test/analogy_coverage/gram1"] == asked[1] / 100
    assert scores["test/analogy_coverage"] == asked[2] / 300 < 1


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_3cosmul_is_gensims(peer):
    peer = peer.vectors_for_all(peer.index_to_key[:60])
    asked = [words for line in Path("q.txt").read_text().lower().splitlines() if len(words := line.split()) == 4]
    asked = [words for words in asked if all(word in peer for word in words)]
    right = [peer.most_similar_cosmul([b, c], [a], topn=1)[0][0] == d for a, b, c, d in asked]
    settings = ["data.analogies=q.txt", "data.analogy_candidates=60"]
    by_sum, by_product = (
        wordlab.evaluate("v.txt", [*settings, f"data.analogy_method=3cos{m}"]) for m in ("add", "mul")
    )
    assert by_product["test/analogy_accuracy"] == np.mean(right) != by_sum["test/analogy_accuracy"]


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_queries_are_gensims(peer, cli):
    for arguments, expected in {
        ("neighbors", "a1"): peer.most_similar("a1"),
        ("analogy", "a1", "b1", "a2"): peer.most_similar(["b1", "a2"], ["a1"]),
        ("analogy", "a1", "b1", "a2", "--method=3cosmul"): peer.most_similar_cosmul(["b1", "a2"], ["a1"]),
    }.items():
        found = [tuple(row.values()) for row in json.loads(cli(arguments[0], "v.txt", *arguments[1:], "--json").stdout)]
        assert dict(found) == pytest.approx(dict(expected), rel=1e-4)
        assert list(dict(found)) == list(dict(expected))
    assert "Did you mean a11?" in cli("neighbors", "v.txt", "a11x").stderr


def test_queries_and_scores_import_no_torch(peer):
    script = (
        "import sys, wordlab; wordlab.load('v.txt').neighbors('a1'); wordlab.evaluate('v.txt'); print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "numba", "hydra", "scipy"} & set(imported.split())


@pytest.mark.parametrize(
    "layout",
    [
        "{a} {b} {r}",
        "# a comment\n# Word 1\tWord 2\tHuman\n|{a}\t{b}\t{r}",
        "\ufeffWord 1,Word 2,Human (mean)\r\n|{a},{b},{r}\r",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\n|{a}\t{b}\tN\t{r}\t2.7",
        "Ratings of 2020\n\nfirst;second;score\n|{a};{b};{comma}",
        "id,word1,word2,pair_id,score\n|p1,{a},{b},4,{r}",
        "score,word1,word2\n|{r},{a},{b}",
        ",word1,word2,score\n|7,{a},{b},{r}",
    ],
)
def test_similarity_in_every_layout(peer, layout):
    pick, (header, _, row) = random.Random(0), layout.rpartition("|")
    pairs = [(f"a{pick.randrange(36)}", f"b{pick.randrange(30)}", pick.randrange(8) / 2) for _ in range(60)]
    lines = [row.format(a=a, b=b, r=r, comma=str(r).replace(".", ",")) for a, b, r in pairs]
    Path("mine.txt").write_text(header + "\n".join(lines), encoding="utf-8", newline="")
    known = [(peer.similarity(a, b), r) for a, b, r in pairs if a in peer]
    assert wordlab.evaluate("v.txt", ["data.similarity=mine.txt"]) == {
        "test/similarity_spearman/mine": pytest.approx(spearmanr(known).statistic),
        "test/similarity_coverage/mine": len(known) / 60,
    }


def test_utf8_ratings_score_vectors_of_another_encoding():
    Path("v.txt").write_text("café 1 0\nthé 1 1\nice_cream 0 1\n", "cp1252")
    Path("r.csv").write_text("café,thé,5\ncafé,Ice cream,1\n", "utf-8")
    assert list(wordlab.evaluate("v.txt", ["data.encoding=cp1252", "data.similarity=r.csv"]).values()) == [1, 1]


def test_no_correlation_is_claimed_from_too_little():
    assert spearman([], []) is spearman([1, 2], [3, 3]) is None


def test_scws_scores_follow_their_definitions():
    """The first sense of bank means money and the second river. Only the context tells them apart."""
    axes = np.eye(3, dtype=np.float32)
    vocab, matrix = Vocabulary(["bank", "money", "river", "sky"]), np.float32([[0.8, 0.2, 0], *axes])
    senses = axes[None, :2]
    vectors = SenseVectors(vocab, matrix, senses, np.float32([[0.8, 0.2]]), senses, np.float32([[0] * 3, *axes]), 2)
    rated = [("money", "river", 0), ("money", "money", 9), ("river", "river", 9), ("river", "money", 0)]
    rows = [
        f'{n}\tBank\tn\t{other}\tn\t" the {clue} <b> Bank </b> .\t<b> {other} </b>\t{rating}\t1.0'
        for n, (other, clue, rating) in enumerate(rated)
    ]
    Path("scws.txt").write_text("\n".join(rows))
    scores = score_ratings(vectors, read_ratings(Path("scws.txt")))
    assert scores.pop("avgsimc") > 0.89
    assert scores == {"spearman": 0, "avgsim": None, "maxsimc": pytest.approx(1), "coverage": 1}


@pytest.mark.parametrize(
    ("override", "content", "message"),
    [
        ("data.similarity=f", "a b 1\nc d 2\ne f\n", "line 3: expected two words and a rating"),
        ("data.similarity=f", "one,two,score\na,b,n/a\nc,d,2\ne,f,3\n", "line 2: expected"),
        ("data.similarity=f", "a,b,1,.1\nc,d,NA,.2\ne,f,3,.3\n", "line 2: expected"),
        ("data.similarity=f", "some prose\n", "not a file of ratings"),
        ("data.analogies=f", ": s\na b c\n", "line 2: an analogy question has 4 words"),
        ("data.analogy_method=cosmul", "", "Did you mean 3cosmul"),
        ("data.analogy_candidates=0", "", "greater than 0"),
        ("data.similarty=f", "", "Did you mean data.similarity"),
    ],
)
def test_faults_in_tests_are_named(peer, override, content, message):
    Path("f").write_text(content)
    with pytest.raises(WordlabError, match=message):
        wordlab.evaluate("v.txt", [override])


def test_every_shared_rating_file_loads(shared_data):
    paths = [path for folder in ("similarity", "scws") for path in (shared_data / folder).iterdir()]
    found = [read_ratings(path) for path in paths if path.name not in ("README", "MEN.licence.txt")]
    assert sorted((len(pairs), pairs[0].rating) for pairs in found) == [
        (353, 6.77),
        (353, 6.77),
        (999, 1.58),
        (2003, 1.1),
        (3000, 50),
    ]


def test_the_download_is_checked_and_made_once(peer, monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    root, checksum = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(Path("q.txt").read_bytes()).hexdigest()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(vector_scores, "GOOGLE_SHA256", checksum)
    try:
        for name, message in {"missing.txt": "cannot be downloaded", "v.txt": "checksum differs"}.items():
            with pytest.raises(WordlabError, match=message):
                vector_scores.download(f"{root}/{name}", checksum)
        monkeypatch.setattr(vector_scores, "GOOGLE_URL", f"{root}/q.txt")
        scores = wordlab.evaluate("v.txt", ["data.analogies=google"])
        assert scores == wordlab.evaluate("v.txt", ["data.analogies=q.txt"])
        Path("q.txt").unlink()
        assert wordlab.evaluate("v.txt", ["data.analogies=google"]) == scores
    finally:
        server.shutdown()
        server.server_close()
