"""Runs on two real processes, which meet over gloo on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import wordlab
from wordlab.tasks.task import Task

SHORT = ["trainer.devices=2", "trainer.max_epochs=1", "trainer.limit_train_batches=8", "logger=none"]


def assert_scored_as_by_one_process(folder):
    together = json.loads(Path(folder, "metrics.json").read_text())
    alone = wordlab.evaluate(folder)
    shared = [key for key in together if key.startswith("test/") and not isinstance(together[key], str)]
    assert shared
    assert {key: alone[key] for key in shared} == pytest.approx({key: together[key] for key in shared}, rel=1e-6)


def test_a_sweep_of_two_process_jobs_runs_each_job_once():
    jobs = wordlab.sweep(["model=birnn,mlp,ngram", "run_dir=grid", *SHORT])
    assert [job.error for job in jobs] == [None] * 3
    assert sorted(path.name for path in Path("grid").iterdir() if path.is_dir()) == ["0", "1", "2"]
    assert not Path("outputs").exists()
    assert "uses one process" in Path("grid/2/train.log").read_text()
    for job in jobs:
        assert_scored_as_by_one_process(job.run.folder)


def test_word_vectors_on_their_torch_loss():
    assert_scored_as_by_one_process(wordlab.train(["model=cbow", "model.objective=softmax", *SHORT]).folder)


def test_five_examples_on_two_processes_are_each_counted_once():
    Path("five.tsv").write_text("".join(f"{'wort ' * n}\t{'word ' * n}\n" for n in (1, 2, 3, 90, 900)))
    run = wordlab.train(
        ["model=seq2seq", "model.dim=32", "data.test=five.tsv", "data.train=five.tsv", "data.valid=five.tsv", *SHORT]
    )
    assert run.metrics["test/pairs"] == 5
    assert_scored_as_by_one_process(run.folder)


def test_two_processes_resume_exactly(cli, monkeypatch):
    overrides = ["model=rnn_lm", "model.dim=16", "trainer.deterministic=true", *SHORT]
    whole, record = wordlab.train(overrides), Task.record_step

    def stop_after_three(task, loss, tokens):
        record(task, loss, tokens)
        if task.steps_trained == 3:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Task, "record_step", stop_after_three)
    assert cli("train", *overrides, "run_dir=run").exit_code == 143
    resumed = wordlab.train(["resume=run"])
    weights = [load_file(run.folder / "model/weights.safetensors") for run in (whole, resumed)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert_scored_as_by_one_process("run")


def test_the_fused_kernel_trains_on_shards_across_two_torchrun_nodes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    nodes = [
        subprocess.Popen(
            [*torchrun, f"--master-port={port}", f"--node-rank={node}", "-m", "wordlab", "train", "threads=1"],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for node in range(2)
    ]
    outputs = [node.communicate()[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0]
    assert ["Saved in" in output for output in outputs] == [True, False]
    (folder,) = Path("outputs").iterdir()
    assert len(list(folder.glob("wandb/offline-run-*"))) == 1
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["test/analogy_accuracy"] > 0.8
    assert_scored_as_by_one_process(folder)
