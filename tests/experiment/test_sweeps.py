import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import wordlab

QUICK = ["logger=none", "trainer.max_epochs=1", "model.dim=16", "trainer.deterministic=true"]


def config_of(run):
    return yaml.safe_load((run.folder / "config.yaml").read_text())


def test_parallel_jobs_share_the_cores_and_one_cache_and_see_plugins(monkeypatch, tmp_path):
    monkeypatch.setenv("WORDLAB_CACHE", str(tmp_path / "cache"))
    Path("wordlab_plugins").mkdir()
    Path("wordlab_plugins/twin.py").write_text(
        "from wordlab import register\nfrom wordlab.plugins.embedding.cbow import CBOW\n"
        "@register('twin')\nclass Twin(CBOW): ...\n"
    )
    command = ["train", "-m", "model=twin", "optimizer.lr=0.05,100,0.04", "run_dir=grid", *QUICK]
    result = subprocess.run(
        [sys.executable, "-m", "wordlab", *command, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    assert result.returncode == 1
    assert "Job 1 failed: Training diverged" in result.stderr
    assert sorted(path.parent.name for path in Path("grid").glob("*/metrics.json")) == ["0", "2"]
    assert yaml.safe_load(Path("grid/0/config.yaml").read_text())["threads"] == 1
    assert len([path for path in Path("cache/tokens").iterdir() if path.is_dir()]) == 1


def test_no_best_job_is_named_among_scores_that_do_not_compare(cli):
    assert "Best by" in cli("train", "-m", "model=ngram", "model.order=1,2", "logger=none").stdout
    printed = cli("train", "-m", "model=ngram", "data.max_vocab=20,200", "logger=none").stdout
    assert "Best by" not in printed
    assert "cannot all be compared" in printed


def test_submitit_runs_the_jobs():
    (job,) = wordlab.sweep(["seed=4", "hydra/launcher=submitit_local", *QUICK])
    assert (
        job.run.metrics["test/analogy_accuracy"] == wordlab.train(["seed=4", *QUICK]).metrics["test/analogy_accuracy"]
    )


def test_a_search_homes_in_on_the_validation_score_and_resumes(cli):
    space = ["optimizer.lr=tag(log,interval(1e-5,0.1))", "model.window=int(interval(3,5))", "model.side=both,left"]
    result = cli("train", "-m", "sweep=optuna", "sweep.trials=5", "run_dir=search", *space, *QUICK)
    assert result.exit_code == 0, result.stderr
    runs = [wordlab.train([f"resume=search/{number}"]) for number in range(5)]
    best = max(runs, key=lambda run: run.metrics["valid/analogy_accuracy"])
    assert best.cost() == -best.metrics["valid/analogy_accuracy"]
    assert f"Best by valid/analogy_accuracy: {best.folder}" in result.stdout
    rates = [config_of(run)["optimizer"]["lr"] for run in runs]
    assert len(set(rates)) == 5
    assert all(1e-5 <= rate <= 0.1 for rate in rates)

    # As if it had been killed during its fourth trial.
    for folder in ["search/3", "search/4"]:
        shutil.rmtree(folder)
    Path("search/trials.json").write_text(json.dumps(json.loads(Path("search/trials.json").read_text())[:4]))
    again = [config_of(job.run)["optimizer"]["lr"] for job in wordlab.sweep(["resume=search"])]
    assert again[:4] == rates[:4]
    assert again[4] not in rates[:4]


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in (Path(__file__).parents[2] / "conf/sweep").iterdir()} - {"optuna"})
)
def test_each_ready_search_space_trains(name):
    limits = [f"trainer.limit_{split}_batches=1" for split in ("train", "val", "test")]
    (job,) = wordlab.sweep([f"sweep={name}", "sweep.trials=1", "logger=none", "trainer.max_epochs=1", *limits])
    assert job.run, job.error
    assert config_of(job.run)["model"]["name"] == name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep=optuna", "add -m"),
        ("-m sweep=optuna", "nothing to search"),
        ("-m model=cbow,cbw", "Did you mean cbow"),
        ("-m model.dimm=8 seed=1,2", "No job could start"),
    ],
)
def test_a_mistaken_sweep_starts_nothing(cli, arguments, message):
    assert message in cli("train", *arguments.split(), "run_dir=grid").stderr
    assert not Path("grid").exists()
