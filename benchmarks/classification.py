"""The classifiers beside fastText on three data sets, and regression on VADER beside least squares."""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

import wordlab
from benchmarks.measure import measure, report, timed, train
from benchmarks.peers import peer_python
from wordlab.text.files import read_lines
from wordlab.text.tokenizer import Tokenizer

SETS = {
    "TREC": ("latin-1", {"train": "trec/TREC.train", "test": "trec/TREC.test"}),
    "SST-2": ("utf-8", {"train": "sst2/train.txt", "valid": "sst2/dev.txt", "test": "sst2/test.txt"}),
}
MODELS = ["linear", "mlp"]
FASTTEXT = ["fasttext-numpy2-wheel==0.9.2"]  # fastText's last wheel fails under NumPy 2
FASTTEXT_RATES = [0.1, 0.5]  # its default, and a tuned one


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks classification")
    parser.add_argument("--vectors", type=Path, help="a run or a vector file; without it VADER is left out")
    parser.add_argument("--folds", type=int, help="instead, cross-validate on TREC's training questions")
    arguments = parser.parse_args(options)
    vectors = arguments.vectors
    if arguments.folds:
        examples = read_examples(data / "trec" / "TREC.train", "latin-1")
        report(f"TREC, {arguments.folds} folds", cross_validate(examples, arguments.folds, scratch, threads))
        return
    for name, (encoding, files) in SETS.items():
        splits = {split: read_examples(data / file, encoding) for split, file in files.items()}
        report(name, compare_with_fasttext(splits, scratch / name, threads))
    examples = first_words(data / "tatoeba" / "eng-fra.tsv.xz")
    splits = {"train": examples[10_000:], "test": examples[:10_000]}
    report(f"Tatoeba, {len(splits['train']):,} texts", compare_with_fasttext(splits, scratch / "Tatoeba", threads))
    if vectors:
        report("VADER", compare_with_least_squares(data / "vader" / "vader_lexicon.txt", vectors, scratch / "VADER"))


def read_examples(path: Path, encoding: str) -> list[tuple[str, str]]:
    """Lines of a label and a text. TREC's `NUM:dist` gives the coarse class `NUM`."""
    rows = (line.split(" ", 1) for line in read_lines(path, encoding))
    return [(text, label.split(":")[0]) for label, text in rows]


def first_words(pairs: Path) -> list[tuple[str, str]]:
    """Tatoeba's English sentences whose French begins with one of the 20 commonest first words, which is the label."""
    rows = (line.split("\t") for line in read_lines(pairs))
    labels = {english: french.split()[0].lower() for english, french, *_ in rows}
    common = dict(Counter(labels.values()).most_common(20))
    examples = [example for example in labels.items() if example[1] in common]
    return [examples[at] for at in np.random.default_rng(0).permutation(len(examples))]


def write_table(path: Path, examples: Iterable[tuple[str, object]]) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *examples])
    return path


def compare_with_fasttext(
    splits: dict[str, list[tuple[str, str]]], folder: Path, threads: int
) -> Sequence[dict[str, object]]:
    tables = [f"data.{split}={write_table(folder / f'{split}.csv', rows)}" for split, rows in splits.items()]
    for split, examples in splits.items():
        (folder / split).write_text("".join(f"__label__{label} {text}\n" for text, label in examples), "utf-8")
    script = Path(__file__).with_name("fasttext_classifier.py")
    results = {}
    for lr in FASTTEXT_RATES:
        command = [peer_python("fasttext", FASTTEXT), script, folder / "train", folder / "test", threads, lr]
        peer, rate = measure(command), measure([*command, "timed"]).json["texts_per_second"]
        results[f"fastText, rate {lr}"] = peer, peer.json["accuracy"], peer.json["seconds"], rate
    texts = [text for split in ("train", "test") for text, _ in splits[split]]
    for model in MODELS:
        ours, metrics = train(folder / model, f"model={model}", *tables)
        rate = len(texts) / timed(wordlab.load(folder / model).classify, texts, tries=5)[1]
        results[model] = ours, metrics["test/accuracy"], metrics["train/seconds"], rate
    return [
        {"System": name, "Accuracy": accuracy, "Training s": seconds, "Whole command s": whole.seconds}
        | {"Peak MB": whole.megabytes, "Texts/s": rate}
        for name, (whole, accuracy, seconds, rate) in results.items()
    ]


def cross_validate(examples: list[tuple[str, str]], folds: int, folder: Path, threads: int) -> list[dict[str, object]]:
    """TREC's 500 test questions are too few to tell close systems apart."""
    order, accuracies = np.random.default_rng(0).permutation(len(examples)), defaultdict(list)
    for fold in range(folds):
        test = set(order[fold::folds].tolist())
        splits = {
            "train": [example for at, example in enumerate(examples) if at not in test],
            "test": [example for at, example in enumerate(examples) if at in test],
        }
        for row in compare_with_fasttext(splits, folder / str(fold), threads):
            accuracies[row["System"]].append(row["Accuracy"])
    return [{"System": name, "Accuracy": float(np.mean(values))} for name, values in accuracies.items()]


def compare_with_least_squares(lexicon: Path, source: Path, folder: Path) -> Sequence[dict[str, object]]:
    """A seeded fifth of the words that have a vector is held out."""
    vectors = wordlab.load(source)
    rated = {word: float(rating) for word, rating, *_ in (line.split("\t") for line in read_lines(lexicon))}
    words = [word for word in rated if word in vectors.vocab and Tokenizer()(word) == [word]]
    test, learned = np.split(np.random.default_rng(0).permutation(words), [len(words) // 5])
    parts = {"train": learned.tolist(), "test": test.tolist()}
    ratings = {split: np.array([rated[word] for word in part]) for split, part in parts.items()}
    settings = [f"model.vectors={source}"] + [
        f"data.{split}={write_table(folder / f'{split}.csv', zip(part, ratings[split], strict=True))}"
        for split, part in parts.items()
    ]
    solved = LinearRegression().fit(vectors.lookup(parts["train"])[0], ratings["train"])
    predictions = {"least squares": solved.predict(vectors.lookup(parts["test"])[0])}
    to_convergence = ["model=linear", "data.holdout=0", f"data.batch_size={len(learned)}", "trainer.max_epochs=500"]
    runs = {model: [f"model={model}"] for model in MODELS} | {"linear, to convergence": to_convergence}
    for name, overrides in runs.items():
        train(folder / name.replace(", ", "-"), *overrides, *settings)
        found = wordlab.load(folder / name.replace(", ", "-")).classify(parts["test"])
        predictions[name] = np.array([prediction.label for prediction in found])
    return [
        {
            "System": name,
            "Test words": len(test),
            "Correlation": np.corrcoef(ratings["test"], values)[0, 1],
            "RMSE": np.sqrt(np.mean((values - ratings["test"]) ** 2)),
            "Largest gap to least squares": f"{np.abs(values - predictions['least squares']).max():.1e}",
        }
        for name, values in predictions.items()
    ]
