"""What each classic extension adds to `seq2seq`: short runs on Multi30k, scored on the validation set."""

import argparse
from pathlib import Path

import wordlab
from benchmarks.measure import report
from benchmarks.translation import multi30k_splits

SHORT = ["model.dim=128", "data.max_vocab=2000", "model.dropout=0.1", "optimizer.lr=0.008", "model.beam=1"]
PLAIN = (
    "cell=elman separate=false feed_previous=false feed_summary=false bidirectional=false attention=none residual=false"
)

# Each row changes the model of the row before it.
EXTENSIONS = {
    "one Elman network": PLAIN,
    "separate encoder and decoder": "separate=true",
    "last state and previous word at every step": "feed_previous=true feed_summary=true",
    "reversed source": "reverse_source=true",
    "GRU": "cell=gru",
    "LSTM": "cell=lstm",
    "two layers": "layers=2",
    "one layer, bidirectional, not reversed": "layers=1 bidirectional=true reverse_source=false",
    "additive attention": "attention=additive",
    "dot attention": "attention=dot",
    "residual word vectors": "residual=true",
}


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks translation_extensions")
    parser.add_argument("--epochs", type=int, default=2)
    epochs = parser.parse_args(options).epochs
    common = ["model=seq2seq", *multi30k_splits(data), *SHORT, f"trainer.max_epochs={epochs}", f"threads={threads}"]
    rows, switches = [], {}
    for number, (name, changes) in enumerate(EXTENSIONS.items()):
        switches |= dict(change.split("=") for change in changes.split())
        model = [f"model.{key}={value}" for key, value in switches.items()]
        metrics = wordlab.train([*common, *model, "logger=none", f"run_dir='{scratch / str(number)}'"]).metrics
        rows.append(
            {"model": name} | {key: round(metrics[f"valid/{key}"], 1) for key in ("bleu", "chrf", "perplexity")}
        )
    report(f"Multi30k validation set, {epochs} epochs, greedy search", rows)
