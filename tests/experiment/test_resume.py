import csv
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import wordlab
from wordlab.tasks.task import Task

EXACT = ["trainer.deterministic=true", "logger=csv", "trainer.max_epochs=3", "trainer.limit_train_batches=6"]
SMALL = [*EXACT, "trainer.limit_val_batches=1", "trainer.limit_test_batches=1"]
LONG = ["trainer.deterministic=true", "logger=none", "trainer.max_epochs=12", "model.dim=16"]


def assert_same_weights(first, second):
    weights = [load_file(Path(folder, "model", "weights.safetensors")) for folder in (first, second)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.fixture
def signal_at(monkeypatch):
    """Sends this process a real signal in the middle of the training steps with these numbers."""

    def arrange(*steps, number=signal.SIGINT):
        record = Task.record_step

        def record_and_signal(task, loss, tokens):
            record(task, loss, tokens)
            if task.steps_trained in steps:
                signal.raise_signal(number)

        monkeypatch.setattr(Task, "record_step", record_and_signal)

    return arrange


@pytest.mark.parametrize(
    "overrides",
    [
        "model=skipgram",
        "model=cbow optimizer=adam",
        "model=glove",
        "model=rnn_lm model.dim=16 model.hidden=16 trainer.val_check_interval=3",
        "model=awd_lstm model.dim=16 model.hidden=16",
        "model=birnn",
        "model=mlp",
        "model=seq2seq model.dim=32",
    ],
)
def test_a_run_stopped_again_and_again_ends_with_the_same_weights(cli, signal_at, overrides):
    """It stops inside an epoch, before an epoch's last batch, between epochs, and after the very last step."""
    whole = wordlab.train([*overrides.split(), *SMALL])
    signal_at(2, 5, 6, 18)
    stopped = cli("train", *overrides.split(), *SMALL, "run_dir=my run")
    for _ in range(3):
        assert stopped.exit_code == 130
        assert "wordlab train 'resume=my run'" in stopped.stderr
        stopped = cli("train", "resume=my run")
    resumed = wordlab.train(["resume=my run"])
    assert_same_weights(whole, resumed)
    assert {key: value for key, value in resumed.metrics.items() if not key.startswith("train/")} == {
        key: value for key, value in whole.metrics.items() if not key.startswith("train/")
    }


def test_accumulated_gradients_a_plateau_schedule_and_the_history_survive(cli, signal_at):
    stalling = ["optimizer=sgd", "optimizer.lr=1e-6", "schedule=plateau"]
    overrides = ["model=window", "trainer.accumulate_grad_batches=2", *stalling, *SMALL]
    whole = wordlab.train(overrides)
    signal_at(9, number=signal.SIGTERM)
    assert cli("train", *overrides, "run_dir=run").exit_code == 143
    resumed = wordlab.train(["resume=run"])
    assert_same_weights(whole, resumed)
    assert resumed.metrics["train/lr"] == whole.metrics["train/lr"] < 1e-6
    histories = [
        csv.DictReader((run.folder / "history/metrics.csv").read_text().splitlines()) for run in (whole, resumed)
    ]
    first, second = ([(row["step"], row["valid/f1"]) for row in rows if row["valid/f1"]] for rows in histories)
    assert first == second


def test_after_kill_9_and_a_full_disk_the_last_checkpoint_still_serves(cli):
    command = [sys.executable, "-m", "wordlab", "train", *LONG, "checkpoint_minutes=0", "run_dir=run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 1"))
        process.send_signal(signal.SIGSTOP)
        assert "still going" in cli("train", "resume=run").stderr
        process.send_signal(signal.SIGCONT)
        time.sleep(0.01)
        process.kill()
    checkpoint = Path("run/checkpoints/last.ckpt").read_bytes()

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(checkpoint) // 2, limits[1]))
    try:
        full = cli("train", "resume=run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot be written" in full.stderr
    assert list(Path("run/checkpoints").iterdir()) == [Path("run/checkpoints/last.ckpt")]
    assert Path("run/checkpoints/last.ckpt").read_bytes() == checkpoint

    assert_same_weights(wordlab.train(["resume=run", "checkpoint_minutes=10"]), wordlab.train(LONG))


def test_the_history_drops_the_steps_that_were_lost_with_a_process(cli, signal_at):
    overrides = ["trainer.log_every_n_steps=1", *SMALL]
    whole = wordlab.train(overrides)
    signal_at(6, 14)
    cli("train", *overrides, "run_dir=run")
    earlier = Path("run/checkpoints/last.ckpt").read_bytes()
    cli("train", "resume=run")
    Path("run/checkpoints/last.ckpt").write_bytes(earlier)  # as if it had been killed at step 14
    assert cli("train", "resume=run").exit_code == 130
    histories = [
        csv.DictReader((run.folder / "history/metrics.csv").read_text().splitlines())
        for run in (whole, wordlab.train(["resume=run"]))
    ]
    first, second = ([(row["step"], row["train/loss"]) for row in rows] for rows in histories)
    assert first == second


def test_a_config_that_was_cut_short_is_not_completed_with_defaults(cli):
    run = wordlab.train([*SMALL, "run_dir=run"])
    config = run.folder / "config.yaml"
    config.write_text(config.read_text().partition("min_count")[0])
    commands = [["evaluate", "run"], ["train", "init_from=run"], ["compare", "run"]]
    assert all("damaged" in cli(*command).stderr for command in commands)
    (run.folder / "metrics.json").unlink()
    assert "damaged" in cli("train", "resume=run").stderr


def test_resume_refuses_other_data_and_other_settings(cli, signal_at):
    Path("corpus.txt").write_text("a b c d e f\n" * 500)
    signal_at(1)
    cli("train", "data.train=corpus.txt", *SMALL, "run_dir=run")
    assert "keeps its settings" in cli("train", "resume=run", "optimizer.lr=1").stderr
    Path("corpus.txt").write_text("f e d c b a\n" * 500)
    assert "data.train has changed" in cli("train", "resume=run").stderr
    assert "not the folder of a run" in cli("train", "resume=.").stderr


def test_an_interrupted_sweep_goes_on_and_skips_its_finished_jobs(cli, monkeypatch):
    record = Task.record_step

    def stop_in_the_second_job(task, loss, tokens):
        record(task, loss, tokens)
        if (task.config["seed"], task.steps_trained) == (2, 4):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Task, "record_step", stop_in_the_second_job)
    stopped = cli("train", "-m", "seed=1,2,3", *SMALL, "run_dir=grid")
    assert (stopped.exit_code, stopped.stderr.splitlines()[-1]) == (
        130,
        "Interrupted. To go on: wordlab train resume=grid",
    )
    assert [path.parent.name for path in Path("grid").glob("*/metrics.json")] == ["0"]
    finished = Path("grid/0/metrics.json").stat().st_mtime_ns

    assert cli("train", "resume=grid").exit_code == 0
    monkeypatch.setattr(Task, "record_step", record)
    assert Path("grid/0/metrics.json").stat().st_mtime_ns == finished
    assert_same_weights("grid/1", wordlab.train(["seed=2", *SMALL]))
    assert_same_weights("grid/2", wordlab.train(["seed=3", *SMALL]))


def test_init_from_takes_over_the_model_and_its_data(cli):
    Path("mine.txt").write_text("A b c d e f\n" * 500)
    old = wordlab.train(["model=rnn_lm", "data.train=mine.txt", "model.dim=24", "data.lowercase=true", *SMALL])
    new = wordlab.train([f"init_from={old.folder}", "optimizer.lr=1e-12", *SMALL])
    assert new.metrics["test/perplexity"] == pytest.approx(old.metrics["test/perplexity"], rel=1e-4)
    for ignored in ("model=ngram", "run_dir=elsewhere", "trainer.max_epochs=2"):
        assert "settled in training" in cli("evaluate", old, ignored).stderr
    assert f"such as {new.folder}" in cli("evaluate", "outputs").stderr
    assert "do not fit" in cli("train", f"init_from={old.folder}", "model.dim=32").stderr
    Path("mine.txt").write_text("A b c d e f\n" * 600)
    assert "would not be unseen" in cli("train", f"init_from={old.folder}").stderr
