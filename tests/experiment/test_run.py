import csv
import json
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from wandb.proto.wandb_internal_pb2 import Record

import wordlab
from wordlab.sample.corpus import sentences


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "corpus.txt").write_text("\n".join(sentences(8000, seed=3)))
    overrides = [f"data.train={folder / 'corpus.txt'}", "trainer.deterministic=true", f"run_dir={folder / 'run'}"]
    return wordlab.train(overrides)


def wandb_records(folder):
    """W&B's offline file is a 7-byte header, then 32 KiB blocks of framed pieces of protobuf records."""
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    content, at, pieces = path.read_bytes(), 7, b""
    while at < len(content):
        if (left := -at % 32768) and left < 7:
            at += left
        _, length, kind = struct.unpack_from("<IHB", content, at)
        pieces, at = pieces + content[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pieces)
            pieces = b""


def wandb_history(folder, key):
    items = [item for record in wandb_records(folder) for item in record.history.item]
    return [json.loads(item.value_json) for item in items if key in (item.key, *item.nested_key)]


def test_wandb_and_the_folder_hold_the_same_metrics(run):
    assert json.loads((run.folder / "metrics.json").read_text()) == run.metrics
    with (run.folder / "history" / "metrics.csv").open() as file:
        history = list(csv.DictReader(file))
    for key, count in {"train/loss": 5, "valid/analogy_accuracy": 5, "test/analogy_accuracy": 1}.items():
        logged = wandb_history(run.folder, key)
        assert logged == [float(row[key]) for row in history if row[key]]
        assert len(logged) == count
        assert logged[-1] == run.metrics[key]


def test_wandb_is_told_nothing_about_the_machine(run):
    (record,) = [record.run for record in wandb_records(run.folder) if record.HasField("run")]
    assert record.host != socket.gethostname()
    assert not record.git.remote_url
    assert "corpus.txt" in str(record.config)
    assert str(run.folder.parent) not in str(record.config)


def test_wandb_keeps_its_tables_in_the_run(monkeypatch):
    monkeypatch.delenv("WANDB_DATA_DIR")
    run = wordlab.train(["model=linear", "trainer.max_steps=1"])
    manifests = [record.artifact.manifest for record in wandb_records(run.folder) if record.HasField("artifact")]
    staged = [Path(entry.local_path) for manifest in manifests for entry in manifest.contents]
    assert staged
    assert all(path.is_relative_to(run.folder.resolve()) for path in staged)


def test_the_saved_config_runs_again_from_anywhere(run, cli):
    assert cli("train", run.folder / "config.yaml", "run_dir=again", "logger.mode=disabled").exit_code == 0
    assert np.array_equal(wordlab.load("again").matrix, wordlab.load(run).matrix)


def test_lists_of_tokens_grow_a_model_that_was_trained_on_raw_text(run):
    grown = wordlab.train([f"init_from={run.folder}", "logger=none"], sentences=[["zork", "paris"]] * 20)
    assert "zork" in wordlab.load(grown).words


def test_evaluate_repeats_the_runs_scores(run, cli):
    scores = json.loads(cli("evaluate", run, "--json").stdout)
    assert scores["test/analogy_accuracy"] == run.metrics["test/analogy_accuracy"] > 0


def test_a_run_never_overwrites(run, cli):
    assert "never overwrites" in cli("train", f"run_dir={run.folder}").stderr
    first, second = (wordlab.train(["logger=none", "trainer.max_steps=1"]) for _ in range(2))
    assert first.folder != second.folder


def test_bad_data_leaves_no_folder(cli):
    Path("empty.txt").touch()
    assert "no text in" in cli("train", "data.train=empty.txt", "run_dir=run").stderr
    assert not Path("run").exists()


def test_queries_on_a_moved_model_import_no_torch(run):
    shutil.copytree(run.folder / "model", "moved/model")
    command = [sys.executable, "-X", "importtime", "-m", "wordlab", "neighbors", "moved", "Paris"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert wordlab.load(run).neighbors("paris")[0][0] in result.stdout
    assert not {"torch", "numba", "hydra"} & {line.split()[-1] for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", '{"format": 2}', "newer wordlab"),
        ("model.json", '{"form', "damaged"),
        ("word_vectors/vectors.safetensors", "cut", "damaged"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(run, cli, name, content, message):
    shutil.copytree(run.folder / "model", "copy/model")
    Path("copy/model", name).write_text(content)
    assert message in cli("neighbors", "copy", "paris").stderr


def test_tensorboard():
    run = wordlab.train(["logger=tensorboard", "trainer.max_epochs=1"])
    assert any(b"test/analogy_accuracy" in events.read_bytes() for events in run.folder.glob("tensorboard/events.*"))


def test_each_job_of_a_sweep_has_its_own_folder_and_wandb_run(cli):
    result = cli("train", "-m", "model=skipgram,cbow", "optimizer.lr=100,0.03", "trainer.max_epochs=1", "run_dir=grid")
    assert result.exit_code == 1
    assert result.stdout.count("failed") == 2
    assert "Traceback" not in result.stderr
    assert result.stderr.index("Job 0 failed: Training diverged") < result.stderr.index("Job 1:")
    runs = [next(r.run for r in wandb_records(Path("grid", job)) if r.HasField("run")) for job in "13"]
    assert runs[0].run_id != runs[1].run_id
    assert {run.run_group for run in runs} == {"grid"}
    for job in "13":
        metrics = json.loads(Path("grid", job, "metrics.json").read_text())
        assert wandb_history(Path("grid", job), "train/loss") == [metrics["train/loss"]]


def test_an_infinite_score_is_null_in_json():
    wordlab.train(["model=ngram", "model.smoothing=none", "logger=none", "run_dir=run"])
    Path("odd.txt").write_text("the the the of of")
    # In a new process, where no model but the run's is loaded.
    command = [sys.executable, "-m", "wordlab", "evaluate", "run", "data.test=odd.txt", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["test/perplexity"] is None


def test_evaluate_scores_only_what_it_can_vouch_for(cli):
    text = "".join(f"café number {n % 7} is open\n" for n in range(300))
    Path("old.txt").write_bytes(text.encode("cp1252"))
    Path("new.txt").write_bytes(text.encode())
    run = wordlab.train(["model=ngram", "data.train=old.txt", "data.encoding=cp1252", "logger=none"])
    assert wordlab.evaluate(run, ["data.test=new.txt"])["test/unknown_share"] == 0
    for override in ["data.lowercase=true", "data.phrases=1", "model.order=2", "trainer.gradient_clip_val=1"]:
        assert "settled in training" in cli("evaluate", run, override).stderr
    assert "scores word vectors" in cli("evaluate", run, "data.analogies=sample").stderr
    Path("old.txt").write_bytes(text.encode("cp1252") * 2)
    assert "data.train has changed" in cli("evaluate", run).stderr
