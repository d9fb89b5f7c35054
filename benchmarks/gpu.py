"""The device tests, and then every GPU figure. Name the parts to run, or get all of them."""

import argparse
import json
import lzma
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.classification import read_examples, write_table
from benchmarks.language_modeling import PLAIN
from benchmarks.measure import measure, report, run_parts, train

SPEED = "train/tokens_per_second"
PUBLISHED = {"wikitext2_lstm_650": 96.3, "wikitext2_pointer_sentinel": 80.8}


class Benchmark:
    def __init__(self, data: Path, scratch: Path, device: str, overrides: list[str]) -> None:
        self.data, self.scratch, self.device, self.overrides = data, scratch, device, overrides
        self.runs = 0

    def train(self, *overrides: str, device: str | None = None) -> dict[str, Any]:
        self.runs += 1
        where = f"trainer.accelerator={device or self.device}"
        return train(self.scratch / f"run{self.runs}", *overrides, where, "logger=csv", *self.overrides)[1]

    def wikitext(self) -> list[str]:
        files = [f"data.{split}={self.data}/wikitext-2/{split}.txt.xz" for split in ("train", "valid", "test")]
        return [*files, "data.tokenizer=whitespace"]

    def beside_the_cpu(self, title: str, score: str, runs: dict[str, list[str]]) -> None:
        rows = []
        for name, settings in runs.items():
            ours, cpu = self.train(*settings), self.train(*settings, device="cpu")
            speeds = {"tokens/s": round(ours[SPEED]), "times the CPU": ours[SPEED] / cpu[SPEED]}
            scores = {score: ours[f"test/{score}"], "on the CPU": cpu[f"test/{score}"]}
            rows.append({"model": name, **speeds, "compiling, s": ours.get("train/compile_seconds"), **scores})
        report(title, rows)

    def tests(self) -> None:
        if subprocess.call([sys.executable, "-m", "pytest", "-q", "-m", "gpu"], cwd=Path(__file__).parents[1]):
            sys.exit("Some device tests failed.")

    def vectors(self) -> None:
        files = [
            f"data.train={self.data}/wiki/wiki17m.txt.xz",
            f"data.analogies={self.data}/analogies/questions-words.txt",
        ]
        runs = {
            "skipgram": ["model=skipgram"],
            "skipgram, no subsampling": ["model=skipgram", "model.subsample=0"],
            "cbow": ["model=cbow"],
            "glove": ["model=glove", "model.dim=50"],
        }
        self.beside_the_cpu("wiki17m", "analogy_accuracy", {name: [*run, *files] for name, run in runs.items()})

    def lstm(self) -> None:
        """The same steps of SGD through the plain loop and through `wordlab train`, first steps included."""
        limit = dict(override.split("=", 1) for override in self.overrides).get("trainer.max_steps", 9000)
        sgd = ["optimizer=sgd", "optimizer.lr=20", "schedule.warmup=0", f"trainer.max_steps={limit}"]
        texts = [self.scratch / split for split in ("train", "valid")]
        for text in texts:
            text.write_bytes(lzma.decompress((self.data / "wikitext-2" / f"{text.name}.txt.xz").read_bytes()))
        rows = []
        for size in (200, 650):
            folder = self.scratch / f"plain{size}"
            measure([*PLAIN, "train", folder, *texts, limit, 0, size, self.device])
            plain = json.loads((folder / "metrics.json").read_bytes())
            ours = self.train("model=rnn_lm", f"model.dim={size}", f"model.hidden={size}", *sgd, *self.wikitext())
            speeds = {"tokens/s": round(ours[SPEED]), "times plain PyTorch": ours[SPEED] / plain[SPEED]}
            scores = {"valid perplexity": ours["valid/perplexity"], "plain PyTorch's": plain["valid/perplexity"]}
            rows.append({"model": f"2x{size}", **speeds, **scores})
        report(f"Tied LSTM on WikiText-2, {limit} steps", rows)

    def recipes(self) -> None:
        rows = []
        for name, published in PUBLISHED.items():
            metrics = self.train(f"experiment={name}", *self.wikitext())
            scores = {"test perplexity": metrics["test/perplexity"], "published": published}
            rows.append({"recipe": name, "seconds": metrics["train/seconds"], **scores})
        report("Whole recipes on WikiText-2", rows)

    def tasks(self) -> None:
        def files(folder: str, *names: str) -> list[str]:
            splits = zip(("train", "valid", "test"), names, strict=True)
            return [f"data.{split}={name.replace('*', f'{self.data / folder}/')}" for split, name in splits]

        wikiann = files("wikiann-en", "*train.tsv.xz", "*val.tsv.xz", "*test.tsv.xz")
        self.beside_the_cpu("WikiANN", "f1", {name: [f"model={name}", *wikiann] for name in ("window", "birnn")})
        sst2 = []
        for split, name in {"train": "train", "valid": "dev", "test": "test"}.items():
            examples = read_examples(self.data / "sst2" / f"{name}.txt", "utf-8")
            sst2.append(f"data.{split}={write_table(self.scratch / 'sst2' / f'{split}.csv', examples)}")
        self.beside_the_cpu("SST-2", "accuracy", {name: [f"model={name}", *sst2] for name in ("linear", "mlp")})
        pairs = files("multi30k", "[*train.de.xz,*train.en.xz]", "[*val.de,*val.en]", "[*test2016.de,*test2016.en]")
        self.beside_the_cpu("Multi30k", "bleu", {"seq2seq": ["model=seq2seq", *pairs]})


PARTS = ["tests", "vectors", "lstm", "recipes", "tasks"]


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks gpu", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--device", default="cuda", help="cpu tries the benchmark itself")
    parser.add_argument("--set", nargs="+", default=[], help="overrides for every run, such as trainer.max_steps=3")
    arguments = parser.parse_args(options)
    benchmark = Benchmark(data, scratch, arguments.device, arguments.set)
    run_parts({name: getattr(benchmark, name) for name in arguments.only})
