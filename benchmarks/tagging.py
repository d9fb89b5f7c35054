"""The taggers' speed beside Flair and CRFsuite on WikiANN, and their quality on four corpora."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import wordlab
from benchmarks.crfsuite_tagger import CRFsuite
from benchmarks.measure import measure, report, timed, train
from benchmarks.peers import peer_python
from wordlab.metrics.spans import count_spans
from wordlab.text.tagged import read_tagged
from wordlab.text.tags import find_spans, marks_spans

Examples = Sequence[tuple[list[str], list[str]]]
Row = dict[str, object]

CORPORA = {
    "WikiANN": ["wikiann-en/train.tsv.xz", "wikiann-en/val.tsv.xz", "wikiann-en/test.tsv.xz"],
    "WNUT-17": ["wnut17/wnut17train.conll", "wnut17/emerging.dev.conll", "wnut17/emerging.test.annotated"],
    "UD-EWT": ["ud-ewt/train.conllu.xz", "ud-ewt/dev.conllu.xz", "ud-ewt/test.conllu.xz"],
    "WikiGold": ["wikigold/wikigold.conll.txt"],
}
FLAIR = ["torch==2.13.0", "flair==0.15.1"]
SAME_SIZE = {"hidden": 200, "batch_size": 32, "rate": 0.008}


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks tagging")
    parser.add_argument("--vectors", type=Path, required=True, help="a run or a vector file")
    parser.add_argument("--only", nargs="+", choices=["speed", *CORPORA], default=["speed", *CORPORA])
    arguments = parser.parse_args(options)
    for part in arguments.only:
        files = [data / file for file in CORPORA["WikiANN" if part == "speed" else part]]
        compare = compare_speed if part == "speed" else compare_quality
        (scratch / part).mkdir()
        report(part, compare(files, arguments.vectors, scratch / part))


def compare_quality(files: list[Path], vectors: Path, folder: Path) -> list[Row]:
    """Default settings. CRFsuite joins in where the corpus has a test file."""
    sources = [f"data.{split}={file}" for split, file in zip(["train", "valid", "test"], files, strict=False)]
    rows: list[Row] = []
    if len(files) > 1:
        test = read_tagged(files[-1])
        peer = CRFsuite(read_tagged(files[0]), folder / "crfsuite")
        rows.append({"System": "CRFsuite", "F1": f1(test, peer.tag_tokens([tokens for tokens, _ in test]))})
    for model in ("window", "birnn"):
        whole, metrics = train(folder / model, f"model={model}", f"model.vectors={vectors}", *sources)
        times = {"Training s": metrics["train/seconds"], "Whole command s": whole.seconds}
        rows.append({"System": model, "F1": metrics["test/f1"], **times})
    return rows


def compare_speed(files: list[Path], vectors: Path, folder: Path) -> list[Row]:
    """The recurrent networks train for one epoch. Tagging goes from lists of tokens to tags, features included."""
    learned, test = read_tagged(files[0]), read_tagged(files[-1])
    sentences = [tokens for tokens, _ in test]
    learned_tokens, test_tokens = (sum(len(tokens) for tokens, _ in part) for part in (learned, test))

    def row(system: str, tags: list[list[str]], tagging: float, rate: float | None = None) -> Row:
        speeds = {"Trains, tokens/s": rate, "Tags, tokens/s": test_tokens / tagging}
        return {"System": system, "F1": f1(test, tags), **speeds}

    def ours(system: str, *settings: str) -> Row:
        run = folder / system
        common = [f"data.train={files[0]}", "data.holdout=0", f"model.vectors={vectors}"]
        _, metrics = train(run, *common, *settings)
        tagged = timed(wordlab.load(run).tag_tokens, sentences, tries=3)
        return row(system, *tagged, metrics["train/tokens_per_second"])

    flair = run_flair(learned, sentences, vectors, folder)
    same_size = (
        "model=birnn model.layers=1 model.hidden={hidden} model.freeze=true model.spelling_dim=0 "
        "data.batch_size={batch_size} optimizer.lr={rate} trainer.max_epochs=1"
    )
    return [
        row("Flair", flair["tags"], flair["tagging"], learned_tokens / flair["training"]),
        ours("birnn of Flair's size", *same_size.format(**SAME_SIZE).split()),
        row("CRFsuite", *timed(CRFsuite(learned, folder / "crfsuite").tag_tokens, sentences, tries=3)),
        ours("window", "model=window", "trainer.max_epochs=3"),
    ]


def run_flair(learned: Examples, sentences: list[list[str]], source: Path, folder: Path) -> Any:
    vectors = wordlab.load(source)
    np.save(folder / "vectors.npy", vectors.matrix)
    job = {"words": vectors.words, "train": [(tokens, find_spans(tags)) for tokens, tags in learned], "test": sentences}
    (folder / "job.json").write_text(json.dumps(job | SAME_SIZE))
    return measure([peer_python("flair", FLAIR), Path(__file__).with_name("flair_tagger.py"), folder]).json


def f1(test: Examples, predicted: list[list[str]]) -> float:
    reference = [tags for _, tags in test]
    entities = marks_spans(tag for tags in reference for tag in tags)
    return count_spans(zip(reference, predicted, strict=True), entities).scores()["f1"]
