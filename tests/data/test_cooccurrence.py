import tracemalloc
from collections import Counter

import numpy as np
import pytest

import wordlab
from wordlab.data import cooccurrence
from wordlab.data.cooccurrence import Cooccurrences, Counting
from wordlab.data.token_stream import TokenStream
from wordlab.text.vocabulary import LINE_END, Vocabulary

WORDS = [f"w{n}" for n in range(30)]
VOCAB = Vocabulary(WORDS[:20])  # the rest are rare


def brute_force(ids, counting):
    counts = np.zeros((len(VOCAB), len(VOCAB)))
    for line in np.split(ids, np.flatnonzero(ids == LINE_END)):
        line = [word for word in line if 0 <= word < len(VOCAB)]
        for at, word in enumerate(line):
            for near, context in enumerate(line):
                if 0 < abs(at - near) <= counting.window and (near < at or counting.side == "both"):
                    counts[word, context] += 1 if counting.weighting == "flat" else 1 / abs(at - near)
    counts[:, : counting.skip_frequent] = 0
    return counts.clip(max=counting.max_count)


def test_the_three_sentences():
    counts = wordlab.cooccurrences(sentences=["I like deep learning", "I like NLP", "I enjoy flying"], window=1)
    assert counts.row("I") == {"like": 2, "enjoy": 1}
    assert counts.row("learning") == {"deep": 1}
    assert len(counts) == 12
    with pytest.raises(wordlab.WordlabError, match="'cats' is not in the vocabulary"):
        counts.row("cats")
    assert wordlab.cooccurrences(sentences=[["U.S.", "Army"]]).row("U.S.") == {"Army": 1}
    with pytest.raises(wordlab.WordlabError, match="Did you mean window"):
        wordlab.cooccurrences("corpus.txt", windw=1)


@pytest.mark.parametrize("segment", [8, 64, 4096])
@pytest.mark.parametrize(
    "counting",
    [
        Counting(window=3),
        Counting(window=12, weighting="distance"),
        Counting(window=2, side="left", max_count=2, skip_frequent=3),
    ],
)
def test_counts_equal_brute_force_however_the_text_is_cut(counting, segment, monkeypatch, tmp_path):
    monkeypatch.setenv("WORDLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(cooccurrence, "BUDGET_PER_TOKEN", (counting.memory_mb << 20) // segment)
    monkeypatch.setattr(cooccurrence, "BUDGET_PER_CELL", (counting.memory_mb << 20) // 150)
    ids = np.random.default_rng(segment).integers(LINE_END, len(WORDS), 600).astype(np.int32)
    ids[100:140] = 25  # whole segments of rare words
    counts, expected = Cooccurrences(TokenStream([ids], WORDS, VOCAB), counting), brute_force(ids, counting)
    assert len(counts.band_sizes) > 1
    assert len(counts) == np.count_nonzero(expected)
    np.testing.assert_allclose(counts.matrix().toarray(), expected, rtol=1e-6)
    np.testing.assert_allclose(counts.totals("context"), expected.sum(0), rtol=1e-6)


def test_counting_keeps_to_its_budget():
    words = [f"w{n}" for n in range(3000)]
    ids = np.random.default_rng(0).integers(len(words), size=600_000).astype(np.int32)
    Cooccurrences(TokenStream([ids[:40_000]], words, Vocabulary(words)), Counting(1, memory_mb=1))  # compiles, imports
    tracemalloc.start()
    counts = Cooccurrences(TokenStream([ids], words, Vocabulary(words)), Counting(window=2, memory_mb=8))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 << 20 < len(counts) * 12
    assert counts.totals("word").sum() == 4 * len(ids) - 6


def test_the_cache_serves_only_the_same_text_and_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("WORDLAB_CACHE", str(tmp_path))
    asked = [("a b c", 1), ("a b c", 1), ("a b c", 2), ("a b a", 1)]
    rows = [wordlab.cooccurrences(sentences=[text], window=window).row("a") for text, window in asked]
    assert rows == [{"b": 1}, {"b": 1}, {"b": 1, "c": 1}, {"b": 2}]
    assert Counter(path.is_dir() for path in (tmp_path / "cooccurrences").iterdir())[True] == 3
