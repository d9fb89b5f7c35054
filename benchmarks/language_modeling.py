"""Language models on WikiText-2, beside plain PyTorch. Name the parts to run, or get all of them."""

import argparse
import json
import lzma
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import wordlab
from benchmarks.measure import WORDLAB, measure, report, timed, train

PLAIN = [sys.executable, Path(__file__).with_name("plain_lm.py")]
CELLS = ["lstm", "gru", "gru_cho", "elman", "elman_sigmoid", "elman_relu", "irnn"]
SHORT_VALID_LINES, SMALL_CORPUS_LINES = 400, 1000


class Benchmark:
    def __init__(self, data: Path, scratch: Path, steps: int, seed: int) -> None:
        self.scratch, self.steps, self.seed = scratch, steps, seed
        cuts = {"short": ("valid", SHORT_VALID_LINES), "short_test": ("test", SHORT_VALID_LINES)}
        cuts |= {"small": ("train", SMALL_CORPUS_LINES)} | {name: (name, None) for name in ("train", "valid", "test")}
        for name, (split, lines) in cuts.items():
            with lzma.open(data / "wikitext-2" / f"{split}.txt.xz") as file:
                (scratch / name).write_bytes(b"".join(islice(file, lines)))

    def files(self, train: str = "train", valid: str = "short", test: str = "short_test") -> list[str]:
        names = {"train": train, "valid": valid, "test": test}
        paths = [f"data.{split}={self.scratch / name}" for split, name in names.items()]
        return [*paths, "data.tokenizer=whitespace", f"seed={self.seed}"]

    def plain(self, name: str, steps: int) -> dict[str, Any]:
        folder = self.scratch / name
        measure([*PLAIN, "train", folder, self.scratch / "train", self.scratch / "short", steps, self.seed])
        return json.loads((folder / "metrics.json").read_bytes())

    def training(self) -> None:
        """The same steps of SGD through the plain loop and through `wordlab train`."""
        sgd = ["optimizer=sgd", "optimizer.lr=20", "schedule.warmup=0"]
        ours = {
            "wordlab": ["model=rnn_lm", *sgd],
            "wordlab, float32": ["model=rnn_lm", "trainer.precision=32", *sgd],
            "wordlab, pointer sentinel": ["model=pointer_sentinel", *sgd],
            "wordlab, its default AdamW": ["model=rnn_lm"],
        }
        results = {"plain PyTorch": self.plain("plain", self.steps)}
        for number, (name, settings) in enumerate(ours.items()):
            folder = self.scratch / f"training{number}"
            _, results[name] = train(folder, *settings, f"trainer.max_steps={self.steps}", *self.files())
        base = results["plain PyTorch"]["train/tokens_per_second"]
        rows = [
            {
                "system": name,
                "tokens/s": round(metrics["train/tokens_per_second"]),
                "ratio": metrics["train/tokens_per_second"] / base,
                "valid perplexity": metrics["valid/perplexity"],
            }
            for name, metrics in results.items()
        ]
        report(f"Tied 2x200 LSTM, {self.steps} steps", rows)

    def scoring(self) -> None:
        """Whole processes on the test file. The weights make no difference to the time, so one step trains them."""
        self.plain("plain_scorer", steps=1)
        train(self.scratch / "scorer", "model=rnn_lm", "trainer.max_steps=1", *self.files())
        commands = {
            "plain PyTorch": [*PLAIN, "score", self.scratch / "plain_scorer"],
            "wordlab score": [*WORDLAB, "score", self.scratch / "scorer"],
        }
        results = {name: measure([*command, self.scratch / "test"]) for name, command in commands.items()}
        rows = [{"system": name, "seconds": r.seconds, "MB": round(r.megabytes)} for name, r in results.items()]
        report("Scoring the test file with the LSTM", rows)

    def ngram(self) -> None:
        folder = self.scratch / "ngram"
        whole, metrics = train(folder, "model=ngram", *self.files(valid="valid", test="test"))
        wordlab.evaluate(folder, [f"data.test={self.scratch / 'short'}"])  # Pays for the imports.
        seconds = {
            "counting": metrics["train/seconds"],
            "wordlab.evaluate, loading included": timed(wordlab.evaluate, folder)[1],
            "wordlab score, whole process": measure([*WORDLAB, "score", folder, self.scratch / "test"]).seconds,
            "wordlab train, whole process": whole.seconds,
        }
        title = f"Kneser-Ney 5-gram, test perplexity {metrics['test/perplexity']:.1f}"
        report(title, [{"step": step, "seconds": value} for step, value in seconds.items()])

    def cells(self) -> None:
        """Each cell's 2x200 stack alone, in processor time."""
        import torch

        from wordlab.nn.precision import bf16_pays
        from wordlab.nn.recurrent import Recurrent

        def milliseconds(stack: Recurrent, shape: tuple[int, int], learn: bool) -> float:
            inputs, times = torch.randn(*shape, 200, requires_grad=learn), []
            for _ in range(8):
                started = time.process_time()
                with torch.set_grad_enabled(learn), torch.autocast("cpu", enabled=learn and bf16_pays("cpu")):
                    total = stack(inputs)[0].sum()
                if learn:
                    total.backward()
                times.append(time.process_time() - started)
            return 1000 * min(times)

        stacks = {cell: Recurrent(cell, 200, 200, layers=2) for cell in CELLS}
        rows = [
            {
                "cell": cell,
                "training, 20 x 35": milliseconds(stack, (20, 35), learn=True),
                "scoring, 1 x 700": milliseconds(stack, (1, 700), learn=False),
            }
            for cell, stack in stacks.items()
        ]
        report("Processor milliseconds for 700 tokens", rows)

    def overfitting(self) -> None:
        """A plain LSTM and an AWD-LSTM of the same size, each stopped at its best, on a small corpus."""
        runs = {
            "rnn_lm": ["model=rnn_lm"],
            "rnn_lm, as long as awd_lstm": ["model=rnn_lm", "trainer.max_epochs=40", "patience=10"],
            "awd_lstm": ["model=awd_lstm"],
        }
        results = {}
        for number, (name, settings) in enumerate(runs.items()):
            folder = self.scratch / f"overfitting{number}"
            _, results[name] = train(folder, *settings, *self.files(train="small"))
        results["awd_lstm, model.cache=2000"] = wordlab.evaluate(folder, ["model.cache=2000"])
        columns = ["valid/perplexity", "test/perplexity"]
        rows = [{"model": name} | {key: scores.get(key) for key in columns} for name, scores in results.items()]
        report(f"The first {SMALL_CORPUS_LINES:,} lines of the training text", rows)


PARTS = ["training", "scoring", "ngram", "cells", "overfitting"]


def run(data: Path, scratch: Path, threads: int, options: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks language_modeling", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--steps", type=int, default=250, help="training steps of 700 tokens; an epoch has 2,984")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(options)
    benchmark = Benchmark(data, scratch, arguments.steps, arguments.seed)
    for part in arguments.only:
        getattr(benchmark, part)()
