"""Phrase detection, loading and analogy scoring beside gensim's. Imports and compilation are not timed."""

import os
import shutil
from pathlib import Path

from benchmarks.measure import report, timed


def _row(job: str, theirs: float, ours: float, same: object) -> dict[str, object]:
    return {"Job": job, "gensim s": theirs, "wordlab s": ours, "Times faster": theirs / ours, "Results": same}


def compare_phrases(corpus: Path) -> None:
    """Both start from the text file, with the count score, threshold 10 and minimum count 5."""
    from gensim.models.phrases import Phrases
    from gensim.models.word2vec import LineSentence

    from wordlab.data.corpus import Corpus
    from wordlab.data.phrases import find_phrases
    from wordlab.data.token_cache import tokenize
    from wordlab.storage import file_hash
    from wordlab.text.tokenizer import Tokenizer

    def find() -> list[str]:
        ids, words = tokenize({corpus: file_hash(corpus)}, Tokenizer("whitespace"), "utf-8", None)
        return find_phrases([ids], words, "count", threshold=10, min_count=5)

    Corpus(phrases=1).prepare()
    shutil.rmtree(os.environ["WORDLAB_CACHE"])
    ours, our_finding = timed(find)
    shutil.rmtree(os.environ["WORDLAB_CACHE"])
    data = Corpus(train=str(corpus), tokenizer="whitespace", phrases=1)
    _, our_whole = timed(data.prepare)

    theirs, finding = timed(lambda: Phrases(LineSentence(corpus), min_count=5, threshold=10).freeze())
    tokens, joining = timed(lambda: sum(len(theirs[line]) for line in LineSentence(corpus)))
    differ = {phrase.replace(" ", "_") for phrase in ours} ^ set(theirs.phrasegrams)
    rows = [
        _row("find", finding, our_finding, f"{len(ours):,} phrases, {len(differ)} not shared"),
        _row("find and join", finding + joining, our_whole, f"{tokens:,} and {data.vocab.counts.sum():,} tokens"),
    ]
    report("Phrases", rows)


def compare_scoring(text_file: Path, questions: Path) -> None:
    import numpy as np
    import pyarrow.csv  # noqa: F401
    from gensim.models import KeyedVectors

    from wordlab.metrics.vector_scores import VectorTests
    from wordlab.vectors import Vectors

    theirs, their_loading = timed(lambda: KeyedVectors.load_word2vec_format(text_file))
    ours, our_loading = timed(lambda: Vectors.read(text_file))
    same = theirs.index_to_key == ours.words and np.array_equal(theirs.vectors, ours.matrix)
    (accuracy, _), their_scoring = timed(lambda: theirs.evaluate_word_analogies(questions, restrict_vocab=30_000))
    (scores, _), our_scoring = timed(lambda: VectorTests({"analogies": str(questions)}).score(ours))
    rows = [
        _row(f"load {text_file.stat().st_size / 1e6:.0f} MB", their_loading, our_loading, "same" if same else "differ"),
        _row("analogies", their_scoring, our_scoring, f"{accuracy:.6f} and {scores['analogy_accuracy']:.6f}"),
    ]
    report("An exported text file", rows)
