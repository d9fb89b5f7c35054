"""Every command and its Python call, start-up included, on the built-in sample and on real text."""

import argparse
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import wordlab
from benchmarks.classification import first_words, write_table
from benchmarks.measure import WORDLAB, measure, report, timed, train
from wordlab.registry import registered

ONE_STEP = "trainer.max_steps=1"
VERBS = {"tagging": "tag", "classification": "classify", "language_modeling": "score", "translation": "translate"}
WORDS = {"tag": 200_000, "classify": 2_000_000, "score": 50_000, "translate": 10_000}
"""The size of each command's large input."""


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    models = {name: model.task for name, model in registered("model").items()}
    parser = argparse.ArgumentParser(prog="python -m benchmarks commands")
    parser.add_argument("--only", nargs="+", choices=[*models, "others"], default=[*models, "others"])
    chosen = parser.parse_args(options).only
    words = lzma.decompress((data / "wiki" / "raw.txt.xz").read_bytes()).decode().split()
    sources, rows = _training_data(data, scratch), []
    os.chdir(scratch)
    for name, task in sorted(models.items(), key=lambda model: model[1]):
        if name in chosen:
            rows.append({"Model": name} | _train(name, sources[task]))
            rows[-1] |= _predict(name, VERBS[task], words) if task in VERBS else {}
    report("Training, scoring and predicting", rows)
    if "others" in chosen:
        report("The other commands", _others(data, sources))


def _training_data(data: Path, scratch: Path) -> dict[str, list[str]]:
    pairs, steps = data / "tatoeba" / "eng-fra.tsv.xz", "trainer.max_steps=30"
    text = f"data.train={data / 'wiki' / 'raw.txt.xz'}"
    return {
        "embedding": [text],
        "tagging": [f"data.train={data / 'ud-ewt' / 'train.conllu.xz'}", steps],
        "classification": [f"data.train={write_table(scratch / 'labelled.csv', first_words(pairs))}"],
        "language_modeling": [text, "data.max_vocab=10000", "data.holdout=0.005", steps],
        "translation": [f"data.train={pairs}", "data.holdout=0.001", "trainer.max_steps=150"],
    }


def _train(model: str, settings: list[str]) -> dict[str, float]:
    one_step = [] if registered("model")[model].closed_form else [ONE_STEP]
    wordlab.train([f"model={model}", *one_step, "logger=none"])  # compiles the kernels
    small, _ = train(Path(f"{model}-small"), f"model={model}", *one_step)
    large, _ = train(Path(model), f"model={model}", *(s for s in settings if one_step or "max_steps" not in s))
    return {
        "Small train s": small.seconds,
        "Large train s": large.seconds,
        "MB": round(large.megabytes),
        "Evaluate s": measure([*WORDLAB, "evaluate", model]).seconds,
    }


def _predict(model: str, verb: str, words: list[str]) -> dict[str, float]:
    size = WORDS[verb] * (10 if model == "ngram" else 1)
    lines = [" ".join(words[at : at + 20]) for at in range(0, size, 20)]
    Path("line.txt").write_text(lines[0], "utf-8")
    Path("lines.txt").write_text("\n".join(lines), "utf-8")
    one, many = (measure([*WORDLAB, verb, model, file]).seconds for file in ("line.txt", "lines.txt"))
    call = getattr(wordlab.load(model), verb)
    call(lines[0])
    return {
        "One line s": one,
        "Command words/s": round(size / many),
        "Python words/s": round(size / timed(call, lines)[1]),
        "Python, one line ms": timed(lambda: [call(line) for line in lines[:20]])[1] * 1000 / 20,
    }


def _others(data: Path, sources: dict[str, list[str]]) -> list[dict[str, Any]]:
    train(Path("vectors"), ONE_STEP, f"data.train={data / 'wiki' / 'wiki17m.txt.xz'}")
    train(Path("split"), "model=multi_prototype", ONE_STEP, *sources["embedding"])
    train(Path("writer"), "model=rnn_lm", *sources["language_modeling"])
    sweep = measure([*WORDLAB, "train", "-m", "model=linear,mlp", "seed=1,2,3", "run_dir=sweep"])
    calls: dict[str, Callable[[], object] | None] = {
        "--help": None,
        "list": None,
        "describe birnn": None,
        "new-plugin tagging mine": None,
        "neighbors vectors king": lambda: wordlab.load("vectors").neighbors("king"),
        "analogy vectors man king woman": lambda: wordlab.load("vectors").analogy("man", "king", "woman"),
        "senses split bank": lambda: wordlab.load("split").senses("bank"),
        "evaluate vectors": lambda: wordlab.evaluate("vectors"),
        "export vectors vectors.txt": lambda: wordlab.load("vectors").export("again.txt"),
        "neighbors vectors.txt king": lambda: wordlab.load("vectors.txt").neighbors("king"),
        "generate writer": lambda: wordlab.load("writer").generate(),
        "gradient-flow writer": lambda: wordlab.load("writer").gradient_flow(),
        "compare sweep": lambda: wordlab.compare("sweep"),
        "report sweep": lambda: wordlab.report("sweep"),
    }
    rows = [{"Command": "train -m, six small jobs", "Seconds": sweep.seconds, "MB": round(sweep.megabytes)}]
    for model in ("skipgram", "rnn_lm"):
        first = measure(["env", f"NUMBA_CACHE_DIR={model}-kernels", *WORDLAB, "train", f"model={model}", ONE_STEP])
        rows.append({"Command": f"train {model}, first use", "Seconds": first.seconds, "MB": round(first.megabytes)})
    for command, call in calls.items():
        whole = measure([*WORDLAB, *command.split()])
        rows.append({"Command": command, "Seconds": whole.seconds, "MB": round(whole.megabytes)})
        rows[-1] |= {"Python s": timed(call)[1]} if call else {}
    return rows
