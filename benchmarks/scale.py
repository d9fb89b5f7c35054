"""Time and peak memory on an input and on ten times as much."""

import argparse
import lzma
import os
import shutil
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import WORDLAB, Measured, measure, report, train

TIMES = 10
EPOCH = "trainer.max_epochs=1"
TRAINING = {
    "skipgram": ["model=skipgram", EPOCH],
    "phrases": ["model=skipgram", "data.phrases=1", "data.phrase_min_count={count}", "trainer.max_steps=1"],
    "subword": ["model=subword", EPOCH],
    "multi_prototype": ["model=multi_prototype", EPOCH],
    "glove": ["model=glove", "model.dim=50", EPOCH],
    "svd": ["model=svd"],
    "ngram": ["model=ngram", "data.holdout=0"],
    "rnn_lm": ["model=rnn_lm", "data.max_vocab=2000", "trainer.max_steps=50"],
}
PREDICTION = {
    "tag": ("window", 30_000),
    "classify": ("linear", 100_000),
    "score": ("ngram", 30_000),
    "translate": ("seq2seq", 3_000),
}
"""Each command's model, which is trained on the built-in sample, and the lines of its smaller input."""


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scale")
    parser.add_argument("--only", nargs="+", choices=[*TRAINING, *PREDICTION], default=[*TRAINING, *PREDICTION])
    text = lzma.decompress((data / "wiki" / "wiki17m.txt.xz").read_bytes()).strip()
    for name in parser.parse_args(options).only:
        if name in TRAINING:
            # A small run first, so that the kernels are compiled.
            train(scratch / f"warm-{name}", *(override.format(count=5) for override in TRAINING[name]))
            _compare(name, partial(_train, TRAINING[name], text, scratch))
        else:
            train(scratch / name, f"model={PREDICTION[name][0]}")
            _compare(name, partial(_predict, name, text, scratch))


def _compare(name: str, job: Callable[[int], Measured]) -> None:
    rows = [
        {"Size": times, "Seconds": found.seconds, "Processor s": found.processor_seconds, "MB": round(found.megabytes)}
        for times in (1, TIMES)
        for found in [job(times)]
    ]
    report(name, rows)


def _train(overrides: list[str], text: bytes, scratch: Path, times: int) -> Measured:
    """The text is repeated, and the minimum counts grow with it, so the model is the same at both sizes."""
    corpus, folder, count = scratch / "corpus.txt", scratch / "run", 5 * times
    with corpus.open("wb") as file:
        file.writelines([text, b"\n"] * times)
    settings = [override.format(count=count) for override in overrides]
    measured, _ = train(folder, *settings, f"data.train={corpus}", f"data.min_count={count}")
    shutil.rmtree(folder)
    shutil.rmtree(os.environ["WORDLAB_CACHE"])
    return measured


def _predict(command: str, text: bytes, scratch: Path, times: int) -> Measured:
    """Each line has eleven words of the text, and one that no other line has."""
    words, source = cycle(text[:20_000_000].split()), scratch / "lines.txt"
    with source.open("wb") as file:
        for number in range(PREDICTION[command][1] * times):
            file.write(b" ".join([*islice(words, 11), b"word%d\n" % number]))
    return measure([*WORDLAB, command, scratch / command, source])
