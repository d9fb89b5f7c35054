"""Word vectors beside gensim and fastText, on 17 million words of Wikipedia."""

import argparse
import json
import lzma
import os
import shutil
import sys
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import wordlab
from benchmarks.classification import FASTTEXT
from benchmarks.measure import Measured, measure, report, run_parts, train
from benchmarks.peers import peer_python
from benchmarks.vector_tools import compare_phrases, compare_scoring
from wordlab.vectors import SenseVectors

Job = tuple[Measured, dict[str, Any]]
RATINGS = {
    "WordSim": "similarity/wordsim353.tsv",
    "SimLex": "similarity/SimLex-999.original.txt",
    "MEN": "similarity/MEN_dataset_natural_form_full",
}
SKIPGRAM = {"sg": 1, "alpha": 0.025}


class Bench:
    """The files and results that the parts of the benchmark share."""

    def __init__(self, data: Path, scratch: Path, threads: int, tokens: int | None) -> None:
        self.data, self.scratch, self.threads = data, scratch, threads
        self.questions = data / "analogies" / "questions-words.txt"
        self.corpus, self.wrapped = scratch / "corpus.txt", scratch / "wrapped.txt"
        words = lzma.decompress((data / "wiki" / "wiki17m.txt.xz").read_bytes()).split()[:tokens]
        self.corpus.write_bytes(b" ".join(words))
        # gensim's fastest mode, corpus_file, needs short lines.
        self.wrapped.write_bytes(b"\n".join(b" ".join(words[at : at + 1000]) for at in range(0, len(words), 1000)))

    def wordlab(self, name: str, *overrides: str) -> Job:
        """The whole command, with its kernels compiled and nothing of its corpus in the cache."""
        wordlab.train([*overrides, "logger=none", f"run_dir={self.scratch / name}-warm-up"])
        shutil.rmtree(os.environ["WORDLAB_CACHE"])
        files = [f"data.train={self.corpus}", f"data.analogies={self.questions}"]
        return train(self.scratch / name, *files, f"threads={self.threads}", *overrides)

    def gensim(self, name: str, settings: dict[str, Any]) -> Job:
        settings = settings | {"workers": self.threads, "epochs": 5}
        files = [self.wrapped, self.questions, self.scratch / f"{name}.bin"]
        measured = measure([sys.executable, "-m", "benchmarks.gensim_word2vec", *files, json.dumps(settings)])
        return measured, measured.json

    @cached_property
    def gensim_skipgram(self) -> Job:
        return self.gensim("gensim-skipgram", SKIPGRAM)

    def skipgram_run(self) -> Path:
        if not (self.scratch / "skipgram").exists():
            self.wordlab("skipgram", "model=skipgram")
        return self.scratch / "skipgram"

    def row(self, name: str, job: Job, peer: Job | None = None) -> dict[str, object]:
        """A job's times, and the scores of the vectors that it left under `name`."""
        (measured, metrics), (peer_measured, peer_metrics) = job, peer or job
        source = self.scratch / (name if peer else f"{name}.bin")
        ratings = ",".join(str(self.data / path) for path in RATINGS.values())
        scores = wordlab.evaluate(source, [f"data.analogies={self.questions}", f"data.similarity=[{ratings}]"])
        return {
            "System": name,
            "Training s": metrics["train/seconds"],
            "Whole job s": measured.seconds,
            "Training x": peer_metrics["train/seconds"] / metrics["train/seconds"],
            "Whole job x": peer_measured.seconds / measured.seconds,
            "Peer's training / our whole job": peer_metrics["train/seconds"] / measured.seconds if peer else None,
            "Peak MB": round(measured.megabytes),
            "Analogies": scores["test/analogy_accuracy"],
            "By its own scorer": metrics.get("test/analogy_accuracy"),
            "Semantic": scores["test/analogy_semantic"],
        } | dict(zip(RATINGS, (score for key, score in scores.items() if "spearman" in key), strict=True))


def beside_skipgram(name: str, overrides: list[str], bench: Bench) -> None:
    ours, theirs = bench.wordlab(name, *overrides), bench.gensim_skipgram
    report(f"{name}, beside gensim's skip-gram", [bench.row("gensim-skipgram", theirs), bench.row(name, ours, theirs)])


def word2vec(name: str, overrides: list[str], settings: dict[str, Any], bench: Bench) -> None:
    ours, theirs = bench.wordlab(name, *overrides), bench.gensim(f"gensim-{name}", settings)
    report(name, [bench.row(f"gensim-{name}", theirs), bench.row(name, ours, theirs)])


def glove(bench: Bench) -> None:
    beside_skipgram("glove", ["model=glove", "model.dim=50"], bench)
    counts = wordlab.cooccurrences(bench.corpus, lowercase=True, min_count=5, window=15, weighting="distance")
    print(f"\n{len(counts):,} cells at window 15", flush=True)


def subword(bench: Bench) -> None:
    """Compare the whole jobs: fastText's training time includes counting the words and making its tables."""
    ours = bench.wordlab("subword", "model=subword", "trainer.max_epochs=1")
    script = [peer_python("fasttext", FASTTEXT), Path(__file__).with_name("fasttext_vectors.py")]
    measured = measure([*script, bench.wrapped, bench.scratch / "fasttext.bin", 1, bench.threads])
    theirs = measured, measured.json
    report("subword, one epoch", [bench.row("fasttext", theirs), bench.row("subword", ours, theirs)])


def senses(bench: Bench) -> None:
    """multi_prototype trains twice, so the single vectors get twice the epochs."""
    rows, scws = [], f"data.similarity={bench.data / 'scws' / 'ratings.txt.xz'}"
    for name, override in {"single": "trainer.max_epochs=10", "multi_prototype": "model=multi_prototype"}.items():
        job, _ = bench.wordlab(name, override)
        scores = wordlab.evaluate(bench.scratch / name, [scws])
        named = {key.split("/")[1].removeprefix("similarity_"): score for key, score in scores.items()}
        rows.append({"Model": name, "Whole job s": job.seconds} | named)
    report("SCWS", rows)
    vectors: SenseVectors = wordlab.load(bench.scratch / "multi_prototype")
    found = [sense for word in ("bank", "star") for sense in vectors.senses(word)]
    report("Senses", [{"Sense": s.name, "Share": s.share, "Near": " ".join(dict(s.neighbors))} for s in found])


def files(bench: Bench) -> None:
    wordlab.load(bench.skipgram_run()).export(bench.scratch / "vectors.txt")
    compare_scoring(bench.scratch / "vectors.txt", bench.questions)


PARTS = {
    "skipgram": partial(beside_skipgram, "skipgram", ["model=skipgram"]),
    "cbow": partial(word2vec, "cbow", ["model=cbow"], {"sg": 0, "alpha": 0.05}),
    "files": files,
    "glove": glove,
    "svd": partial(beside_skipgram, "svd", ["model=svd"]),
    "best": partial(beside_skipgram, "best_vectors", ["experiment=best_vectors"]),
    "phrases": lambda bench: compare_phrases(bench.wrapped),
    "subword": subword,
    "hierarchical": partial(
        word2vec, "hierarchical", ["model.objective=hierarchical"], SKIPGRAM | {"hs": 1, "negative": 0}
    ),
    "senses": senses,
}


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks embedding")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tokens", type=int, help="use only the start of the corpus")
    arguments = parser.parse_args(options)
    bench = Bench(data, scratch, threads, arguments.tokens)
    run_parts({name: partial(PARTS[name], bench) for name in arguments.only})
