"""`seq2seq` beside JoeyNMT: training speed, and the speed of beam search, on Multi30k."""

import argparse
from itertools import islice
from pathlib import Path

from sacrebleu import corpus_bleu

import wordlab
from benchmarks.joeynmt_peer import JoeyNMT
from benchmarks.measure import WORDLAB, Measured, measure, report, timed, train
from wordlab.nn.memory import keep_freed_memory
from wordlab.text.files import read_lines

BATCH_SIZE, LONG = 64, 4000


def multi30k_splits(data: Path) -> list[str]:
    """The overrides that name the training and validation files."""
    folder = data / "multi30k"
    return [
        f"data.train=['{folder}/train.de.xz','{folder}/train.en.xz']",
        f"data.valid=['{folder}/val.de','{folder}/val.en']",
        "data.holdout=0",
    ]


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks translation")
    parser.add_argument("--steps", type=int, default=200, help="training steps for each system")
    steps = parser.parse_args(options).steps
    folder, source = scratch / "wordlab", data / "multi30k" / "test2016.de"
    references = list(read_lines(source.with_suffix(".en")))
    long_source = scratch / "long.de"  # long enough that start-up does not decide the result
    lines = islice(read_lines(source.with_name("train.de.xz")), LONG)
    long_source.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def row(trained: Measured, speed: float, translated: Measured, search: float, long: Measured) -> dict[str, float]:
        return {
            "train tokens/s": round(speed),
            "train MB": round(trained.megabytes),
            "search s": round(search, 2),
            "command s": round(translated.seconds, 2),
            "long command s": round(long.seconds, 2),
            "command MB": round(translated.megabytes),
            "words out": len(translated.output.split()),
            "BLEU": round(corpus_bleu(translated.output.splitlines(), [references]).score, 1),
        }

    settings = [f"data.batch_size={BATCH_SIZE}", f"trainer.max_steps={steps}", f"threads={threads}"]
    trained, metrics = train(folder, "model=seq2seq", *multi30k_splits(data), *settings)
    translated, long = (measure([*WORDLAB, "translate", folder, file, "--beam", 5]) for file in (source, long_source))
    keep_freed_memory()  # as the command does
    _, search = timed(wordlab.load(folder).translate, list(read_lines(source)), 5)
    ours = row(trained, metrics["train/tokens_per_second"], translated, search, long)

    peer = JoeyNMT(source.parent, folder, scratch / "joeynmt", steps, BATCH_SIZE)
    theirs = row(*peer.train(), *peer.translate(source), peer.translate(long_source)[0])
    ratios = {"train tokens/s": round(ours["train tokens/s"] / theirs["train tokens/s"], 1)}
    ratios |= {key: round(theirs[key] / ours[key], 1) for key in ("search s", "command s", "long command s")}
    rows = {"wordlab": ours, "JoeyNMT": theirs, "times as fast": ratios}
    report(f"Multi30k: {steps} steps, then a beam of 5", [{"system": name} | found for name, found in rows.items()])
