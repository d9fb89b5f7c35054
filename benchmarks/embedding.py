"""Word vectors beside gensim, on 17 million words of Wikipedia."""

import argparse
import json
import lzma
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.measure import WORDLAB, Measured, measure, report, train

WORD2VEC = {
    "skip-gram": (["model=skipgram"], {"sg": 1, "alpha": 0.025}),
    "CBOW": (["model=cbow"], {"sg": 0, "alpha": 0.05}),
    "skip-gram, hierarchical": (
        ["model=skipgram", "model.objective=hierarchical"],
        {"sg": 1, "alpha": 0.025, "hs": 1, "negative": 0},
    ),
}


class Bench:
    """The files that every part of the benchmark shares."""

    def __init__(self, data: Path, scratch: Path, threads: int, epochs: int) -> None:
        self.scratch, self.threads, self.epochs = scratch, threads, epochs
        self.questions = data / "analogies" / "questions-words.txt"
        self.corpus, self.wrapped = scratch / "corpus.txt", scratch / "wrapped.txt"
        self.corpus.write_bytes(lzma.decompress((data / "wiki" / "wiki17m.txt.xz").read_bytes()))
        # gensim's fastest mode, corpus_file, needs short lines.
        words = self.corpus.read_bytes().split()
        self.wrapped.write_bytes(b"\n".join(b" ".join(words[at : at + 1000]) for at in range(0, len(words), 1000)))

    def wordlab(self, name: str, *overrides: str) -> tuple[Measured, dict[str, Any]]:
        """The whole command, with its kernels compiled and its corpus not yet tokenised."""
        train(self.scratch / f"{name}-warm-up", *overrides, "trainer.max_epochs=1", "logger=none")
        shutil.rmtree(os.environ["WORDLAB_CACHE"])
        files = [f"data.train={self.corpus}", f"data.analogies={self.questions}"]
        return train(self.scratch / name, *files, f"threads={self.threads}", *overrides)

    def gensim(self, settings: dict[str, Any]) -> tuple[Measured, dict[str, Any]]:
        settings = settings | {"workers": self.threads, "epochs": self.epochs}
        files = [self.wrapped, self.questions, self.scratch / "gensim.kv"]
        measured = measure([sys.executable, "-m", "benchmarks.gensim_word2vec", *files, json.dumps(settings)])
        return measured, measured.json


def word2vec(bench: Bench, names: list[str]) -> None:
    rows = []
    for name in names:
        overrides, settings = WORD2VEC[name]
        ours = bench.wordlab(name, *overrides, f"trainer.max_epochs={bench.epochs}")
        theirs = bench.gensim(settings)
        for system, (job, metrics) in {"gensim": theirs, "wordlab": ours}.items():
            rows.append(
                {
                    "Model": name,
                    "System": system,
                    "Training s": metrics["train/seconds"],
                    "Training x": theirs[1]["train/seconds"] / metrics["train/seconds"],
                    "Whole job s": job.seconds,
                    "Whole job x": theirs[0].seconds / job.seconds,
                    "Peak MB": round(job.megabytes),
                    "Analogies": metrics["test/analogy_accuracy"],
                }
            )
    report(f"Word2vec, {bench.epochs} epochs, {bench.threads} threads", rows)


def queries(bench: Bench, run: Path) -> None:
    commands = {
        "neighbors": ["neighbors", run, "paris"],
        "analogy": ["analogy", run, "man", "woman", "king"],
        "evaluate": ["evaluate", run],
        "export": ["export", run, bench.scratch / "vectors.txt"],
    }
    timed = {name: measure([*WORDLAB, *command]) for name, command in commands.items()}
    rows = [{"Command": name, "Seconds": job.seconds, "Peak MB": round(job.megabytes)} for name, job in timed.items()]
    report("Queries, whole process", rows)


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks embedding")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=WORD2VEC, default=list(WORD2VEC))
    arguments = parser.parse_args(options)
    bench = Bench(data, scratch, threads, arguments.epochs)
    word2vec(bench, arguments.only)
    queries(bench, scratch / arguments.only[0])
