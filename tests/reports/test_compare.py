import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import wordlab
from wordlab.experiment.provenance import _code_hash, as_yaml
from wordlab.reports.outcomes import Outcomes
from wordlab.sample.corpus import sentences


@pytest.fixture
def sweep(write_run):
    for job, (hidden, seed, right) in enumerate([(8, 1, 100), (8, 2, 110), (8, 3, 120), (64, 1, 180), (64, 2, 180)]):
        write_run(f"sweep/{job + 8}", right, seed=seed, model__hidden=hidden, model__layers=1)
    return "sweep"


def test_the_table_shows_what_differs_and_the_spread_over_seeds(sweep, cli):
    text = cli("compare", sweep).stdout
    assert re.match("# +model +model.hidden +runs +test/accuracy +valid/accuracy +train/seconds\n", text)
    assert re.search(r"1 +mlp +8 +3 +0\.5500 ± 0\.0500", text)
    assert re.search(r"#1 - #2 +test/accuracy +-0\.3500 +-0\.[45]\d+ to -0\.[12]\d+ +0\.00\d", text)
    assert "layers" not in text


def test_every_format_holds_the_same_numbers(sweep, cli):
    row = next(csv.DictReader(cli("compare", sweep, "--format", "csv").stdout.splitlines()))
    system = json.loads(cli("compare", sweep, "--json").stdout)["systems"][0]
    assert float(row["test/accuracy"]) == system["scores"]["test/accuracy"]["mean"] == pytest.approx(0.55)
    assert float(row["test/accuracy spread"]) == system["scores"]["test/accuracy"]["spread"] == pytest.approx(0.05)
    assert float(row["low"]) == system["difference"]["low"] == wordlab.compare(sweep).systems[0].difference.low
    assert system["runs"] == ["sweep/8", "sweep/9", "sweep/10"]
    markdown = cli("compare", sweep, "--format", "markdown").stdout
    assert re.search(r"\| 1 +\| mlp +\| 8 +\| 3 +\| 0\.5500 ± 0\.0500 \|", markdown)


def test_a_baseline_and_scores_can_be_chosen(sweep, cli):
    comparison = wordlab.compare(sweep, against="sweep/9", scores=["train/seconds"])
    assert [system.difference and round(system.difference.value, 6) for system in comparison.systems] == [None, 0.35]
    assert comparison.scores == ["train/seconds"]
    assert "holds 2 systems" in cli("compare", sweep, "--against", sweep).stderr
    assert "Did you mean test/accuracy?" in cli("compare", sweep, "--score", "test/acuracy").stderr


def test_a_run_given_twice_counts_once(write_run):
    assert [len(system.runs) for system in wordlab.compare(write_run("a"), "./a", ".").systems] == [1]


def test_runs_before_and_after_an_edit_to_a_plugin_are_not_averaged(cli, write_plugin):
    cli("new-plugin", "classification", "edited")
    command = ["model=edited", "trainer.max_steps=1", "logger=none"]
    wordlab.sweep([*command, "seed=1,2"])
    with Path("wordlab_plugins/edited.py").open("a") as plugin:
        plugin.write("Edited.forward = lambda self, texts, forward=Edited.forward: 2 * forward(self, texts)\n")
    _code_hash.cache_clear()  # as in the next process
    wordlab.train([*command, "seed=3"])
    comparison = wordlab.compare("outputs")
    assert sorted(len(system.runs) for system in comparison.systems) == [1, 2]
    assert "A plugin's code differs" in comparison.warnings[0]


def test_runs_that_repeat_a_seed_are_not_averaged(write_run):
    write_run("1-old", 100, seed=0)
    write_run("2-new", 180, seed=0)
    write_run("3-new", 180, seed=1)
    write_run("4-sweep/0", 190, seed=2)
    write_run("4-sweep/1", 190, seed=0)
    comparison = wordlab.compare(".")
    assert [system.scores["test/accuracy"].mean for system in comparison.systems] == [0.5, 0.9, 0.95]
    assert comparison.warnings[0].startswith("#1 (1-old) and #2 (2-new) and #3 (4-sweep/0) have the same settings")


def test_runs_are_found_at_any_depth_and_past_the_users_own_logs(write_run):
    write_run("outputs/single", seed=1)
    write_run("outputs/march/sweep/0", seed=2)
    Path("outputs/march/circle").symlink_to(Path.cwd())
    Path("other").mkdir()
    for name in ("train.log", "outputs/march/sweep/train.log", "other/train.log", "other/metrics.json"):
        Path(name).write_text("{}")
    comparison = wordlab.compare(".")
    assert (len(comparison.systems[0].runs), comparison.warnings) == (2, [])


def test_a_limit_that_only_one_model_trained_under_is_shown(write_run, cli):
    write_run("a", trainer__max_steps=5)
    write_run("b", model__name="linear")
    assert "mlp: trainer.max_steps=5" in cli("compare", ".").stdout


def test_other_validation_data_is_pointed_out(write_run):
    for name, train, seed in [("a", "1", 0), ("b", "1", 1), ("c", "2", 0)]:
        hashes = {"train": {train: train}, "test": {"test": "3"}}
        write_run(name, seed=seed, data__train=train, data__holdout=0.1, hashes=hashes)
    assert wordlab.compare("a", "b").warnings == []
    assert "#1, #2 were validated on different data" in wordlab.compare(".").warnings[0]


def test_settings_that_go_with_the_model_get_no_column(write_run, cli):
    write_run("a", model__hidden=8, optimizer__lr=0.01)
    write_run("b", model__hidden=8, optimizer__lr=0.01, trainer__max_steps=5)
    write_run("c", model__name="linear", optimizer__lr=0.1)
    comparison = wordlab.compare(".")
    assert (comparison.settings, comparison.model_settings) == (["model", "trainer.max_steps"], ["optimizer.lr"])
    assert "linear: optimizer.lr=0.1" in cli("compare", ".").stdout


def test_files_are_told_apart_by_their_contents(write_run):
    for seed, (path, content) in enumerate([("/x/a.tsv", "1"), ("/y/copy.tsv", "1"), ("/x/a.tsv", "2")]):
        write_run(f"run{seed}", seed=seed, data__train=path, hashes={"train": {path: content}})
    first, edited = wordlab.compare(".").systems
    assert (len(first.runs), len(edited.runs)) == (2, 1)
    assert first.settings["data.train"] != edited.settings["data.train"]


def test_other_test_data_is_named_and_not_tested_against(write_run, cli):
    for hidden, data in enumerate("aab"):
        write_run(f"run{hidden}", 100 + hidden, model__hidden=hidden, basis={"test data": data})
    assert [system.baseline for system in wordlab.compare(".").systems] == [2, 2, None]
    warning = "Not comparable (other test data): #1, #2 against #3."
    assert all(warning in cli("compare", ".", "--format", form).stdout for form in ("table", "markdown", "json"))
    assert warning in cli("compare", ".", "--format", "csv").stderr


def test_a_side_score_may_be_the_only_one_that_is_not_comparable(write_run):
    for size in "12":
        write_run(size, data__max_vocab=size, side_basis={"perplexity": {"target vocabulary": size}})
    comparison = wordlab.compare(".")
    assert "perplexity of #1, #2 is not comparable (other target vocabulary)" in comparison.warnings[0]
    assert comparison.systems[1].difference.p == 1


def test_a_task_without_outcomes_is_judged_by_its_files(write_run):
    for at, content in enumerate("aab"):
        write_run(f"run{at}", model__hidden=at, outcomes=False, hashes={"test": {f"/{at}": content}})
    comparison = wordlab.compare(".")
    assert [(system.group, system.difference) for system in comparison.systems] == [(1, None), (1, None), (2, None)]


def test_real_language_models_need_the_same_vocabulary_and_text():
    Path("text.txt").write_text("\n".join(sentences(400, seed=0)))
    Path("other.txt").write_text("\n".join(sentences(20, seed=1)))
    common = ["model=ngram", "data.train=text.txt", "data.valid=text.txt", "data.test=text.txt", "logger=none"]
    changes = ["model.order=3", "model.order=1", "data.min_count=9", "data.test=other.txt"]
    base, unigram, few_words, other_text = (wordlab.train([*common, change]) for change in changes)
    worse = wordlab.compare(base, unigram).systems[1].difference
    assert worse.value == pytest.approx(unigram.metrics["test/perplexity"] - base.metrics["test/perplexity"])
    assert 0 < worse.low < worse.value < worse.high
    assert "other vocabulary" in wordlab.compare(base, few_words).warnings[0]
    assert "other test data" in wordlab.compare(base, other_text).warnings[0]


def test_one_test_set_scored_in_two_ways_is_not_comparable(write_run):
    Outcomes("rmse", [[1, 1]] * 200, {"test data": "a"}).save(write_run("a", model__head="regression"))
    assert "other main score" in wordlab.compare("a", write_run("b")).warnings[0]


def test_runs_of_different_tasks_are_not_comparable(runs):
    comparison = wordlab.compare(runs["tagging"], runs["translation"])
    assert comparison.warnings == ["Not comparable (other task): #1 against #2."]
    assert "optimizer" not in comparison.to_markdown()


def test_a_failed_job_is_named_with_its_cause(cli):
    cli("train", "-m", "model=ngram", "data.min_count=2,999999", "logger=none", "run_dir=sweep")
    result = cli("compare", "sweep")
    assert result.exit_code == 0
    assert "sweep/1 failed: No word occurs 999999 times" in result.stdout
    assert "No word occurs" in cli("compare", "sweep/1").stderr


def test_settings_stay_text(write_run, cli):
    write_run("a", data__label="=1+1")
    write_run("b", data__label="[red]a|*b*<i>[x](y)")
    assert next(csv.DictReader(wordlab.compare(".").to_csv().splitlines()))["data.label"] == "'=1+1"
    assert r"[red]a\|\*b\*\<i>[x\](y)" in wordlab.compare(".").to_markdown()
    assert "[red]a|*b*<i>" in cli("compare", ".").stdout


@pytest.mark.parametrize("typed", ["${HOME}", r"a\${b}", r"a\\${b}"])
def test_a_setting_that_looks_like_an_interpolation_is_shown_as_typed(typed, write_run):
    config = write_run("run", data__train=[typed]) / "config.yaml"
    config.write_text(as_yaml(yaml.safe_load(config.read_text())))
    assert wordlab.compare("run").systems[0].settings["data.train"] == [typed]


@pytest.mark.parametrize("form", ["table", "markdown", "csv"])
def test_a_failed_jobs_message_cannot_steer_the_terminal(form, write_run, cli):
    write_run("sweep/0")
    Path("sweep/1").mkdir()
    Path("sweep/1/train.log").write_text("Failed: the label \x1b[2J is odd")
    for source in ("sweep", "sweep/1"):
        result = cli("compare", source, "--format", form)
        assert "the label [2J is odd" in result.stdout + result.stderr


@pytest.mark.parametrize("name", ["metrics.json", "config.yaml", "outcomes.json", "provenance.json"])
@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b"\xff\x00"])
def test_a_damaged_run_is_named(name, content, write_run, cli):
    (write_run("run") / name).write_bytes(content)
    assert "is damaged" in cli("compare", "run").stderr


def test_folders_without_runs_are_refused(cli):
    assert "holds no runs" in cli("compare", ".").stderr
    assert "is not a folder" in cli("report", "absent").stderr
    with pytest.raises(wordlab.WordlabError, match="No finished run"):
        wordlab.compare()


def test_neither_command_imports_torch(sweep):
    code = "import sys, wordlab; wordlab.report('sweep'); assert not {'torch', 'hydra'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
