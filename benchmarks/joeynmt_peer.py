"""The peer for `seq2seq`: JoeyNMT's recurrent model at the same size, on the same subwords."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from benchmarks.measure import Measured, measure
from benchmarks.peers import peer_python
from wordlab.text.files import read_lines

REQUIREMENTS = ["torch==2.13.0", "joeynmt==2.3.0", "importlib_metadata", "setuptools<80", "sentencepiece==0.2.0"]


class JoeyNMT:
    """Takes its subwords and sizes from a wordlab run."""

    def __init__(self, multi30k: Path, run: Path, folder: Path, steps: int, batch_size: int) -> None:
        self.command = [peer_python("joeynmt", REQUIREMENTS), "-m", "joeynmt"]
        self.folder, self.config = folder, folder / "config.yaml"
        folder.mkdir()
        sides = {}
        for side, part, language in [("src", "source", "de"), ("trg", "target", "en")]:
            lines = list(read_lines(multi30k / f"train.{language}.xz"))
            (folder / f"train.{language}").write_text("\n".join(lines), encoding="utf-8")
            (folder / f"dev.{language}").write_text(lines[0], encoding="utf-8")  # it saves only when it validates
            pieces = shutil.copy(run / "model" / part / "sentencepiece.model", folder / f"{language}.model")
            sides[side] = {"lang": language, "level": "bpe", "tokenizer_type": "sentencepiece"}
            sides[side]["tokenizer_cfg"] = {"model_file": str(pieces)}
        settings = json.loads((run / "model" / "model.json").read_bytes())["settings"]
        longest = json.loads((run / "model" / "target" / "lexicon.json").read_bytes())["longest"]
        config = {
            "name": "peer",
            "model_dir": str(folder / "model"),
            "use_cuda": False,
            "data": {"train": str(folder / "train"), "dev": str(folder / "dev"), "dataset_type": "plain", **sides},
            "model": _model(settings),
            "training": {
                "learning_rate": 0.003,
                "scheduling": "exponential",
                "clip_grad_norm": 1.0,
                "label_smoothing": settings["smoothing"],
                "batch_size": batch_size,
                "updates": steps,
                "logging_freq": steps,
                "validation_freq": steps,
                "print_valid_sents": [],
            },
            "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 64, "max_output_length": longest},
        }
        self.config.write_text(json.dumps(config))

    def train(self) -> tuple[Measured, float]:
        """Also returns the target tokens a second that it logs, which leave out start-up and validation."""
        measured = measure([*self.command, "train", self.config, "--skip-test"])
        return measured, self._logged("train", r"Tokens per Sec: *(\d+)")

    def translate(self, file: Path) -> tuple[Measured, float]:
        """Also returns the seconds of the search alone."""
        measured = measure([*self.command, "translate", self.config], stdin=file)
        return measured, self._logged("translate", r"Generation took ([\d.]+)\[")

    def _logged(self, mode: str, pattern: str) -> float:
        return float(re.findall(pattern, (self.folder / "model" / f"{mode}.log").read_text())[-1])


def _model(settings: dict[str, Any]) -> dict[str, Any]:
    dim = settings["dim"]
    shared = {
        "type": "recurrent",
        "rnn_type": settings["cell"],
        "num_layers": settings["layers"],
        "dropout": settings["dropout"],
        "embeddings": {"embedding_dim": dim, "scale": True},
    }
    return {
        "tied_softmax": True,
        "encoder": shared | {"hidden_size": dim // 2, "bidirectional": True},
        "decoder": shared | {"hidden_size": dim, "attention": "luong", "init_hidden": "last"},
    }
