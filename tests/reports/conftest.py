from pathlib import Path

import numpy as np
import pytest
import yaml

import wordlab
from wordlab.reports.outcomes import Outcomes
from wordlab.sample.labelled import labelled_lines
from wordlab.storage import write_json

MARKUP = "</script><script>document.title=1</script><img/src=x>{{7*7}}"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """A real run of each task, trained so briefly that it makes mistakes."""
    folder = tmp_path_factory.mktemp("runs")
    topics, lengths, words = (folder / name for name in ("topics.tsv", "lengths.tsv", "words.txt"))
    header, *rows = labelled_lines(300, seed=0)
    topics.write_text("\n".join([header, *rows]).replace("\tmoney", f"\t{MARKUP}"))
    lengths.write_text(
        "\n".join([header, *(f"{text}\t{len(text) / 7}" for text, _ in (row.split("\t") for row in rows))])
    )
    words.write_text(f"{MARKUP} red green blue\none two three four\n" * 200)
    settings = {
        "embedding": ["model=cbow", "model.dim=32", "trainer.max_epochs=3"],
        "odd_words": ["model=cbow", "model.dim=1", f"data.train={words}", "data.tokenizer=whitespace"],
        "tagging": ["model=window", "trainer.max_steps=30"],
        "classification": ["model=mlp", "trainer.max_steps=2", f"data.train={topics}", "logger=wandb"],
        "regression": ["model=linear", "trainer.max_epochs=2", f"data.train={lengths}"],
        "language_modeling": ["model=rnn_lm", "model.dim=16", "model.hidden=16", "trainer.max_steps=20"],
        "translation": ["model=seq2seq", "model.dim=32", "trainer.max_epochs=1", "optimizer.lr=0.01"],
    }
    common = ["logger=csv", "trainer.log_every_n_steps=5"]
    return {name: wordlab.train([*common, *own, f"run_dir={folder / name}"]) for name, own in settings.items()}


@pytest.fixture
def write_run():
    """Writes the files of a classifier's run that got the first `right` of 200 test texts right."""

    def write(folder, right=150, *, hashes=None, basis=None, side_basis=None, outcomes=True, **settings):
        folder = Path(folder)
        config = {"seed": 0, "model": {"name": "mlp"}, "data": {"name": "labelled"}, "logger": {"name": str(folder)}}
        for key, value in settings.items():
            section, _, name = key.rpartition("__")
            (config.setdefault(section, {}) if section else config)[name] = value
        write_json(folder / "model" / "model.json", {"task": "classification"})
        write_json(folder / "provenance.json", {"format": 1, "versions": {}, "data": hashes or {}})
        write_json(folder / "metrics.json", {"test/accuracy": right / 200, "valid/accuracy": 0.5, "train/seconds": 2.0})
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        if outcomes:
            counts = np.stack([np.arange(200) < right, np.ones(200)], 1)
            Outcomes("accuracy", counts, basis or {"test data": "a"}, side_basis=side_basis or {}).save(folder)
        return folder

    return write
