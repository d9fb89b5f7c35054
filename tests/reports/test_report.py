import html
import json
import math
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordlab
from wordlab.reports import charts
from wordlab.reports.panels import Heatmaps, ShadedText, Table, add_panels, read_panels
from wordlab.storage import read_json

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
TITLES = {
    "embedding": ["valid/analogy_accuracy", "Word map", "Analogies"],
    "tagging": ["Scores by type", "Entities", "Errors"],
    "classification": ["Confusion matrix", "Mistakes"],
    "regression": ["valid/rmse", "Largest errors"],
    "language_modeling": ["train/loss", "Surprisal", "Gradient flow"],
    "translation": ["train/loss", "Attention", "Sample translations"],
}


def page(*sources):
    return wordlab.report(*sources, output="page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", TITLES)
def test_a_runs_page_has_its_panels_once_and_refers_to_nothing_outside(name, runs):
    text = page(runs[name])
    titles = re.findall("<h3>(.*?)</h3>", text)
    assert [titles.count(title) for title in [*TITLES[name], "Scores", "Model"]] == [1] * (len(TITLES[name]) + 2)
    assert not re.search(r'https?:|(src|href)="(?!data:)|url\(|@import', text)
    assert str(runs[name].folder.parent) not in text


def test_a_page_names_failed_jobs_without_whole_paths(write_run, tmp_path):
    grid = tmp_path / "anna" / "grid"
    write_run(grid / "0")
    for job, cause in {"1": "Training diverged.", "2": "/home/anna b/texts.csv has one column."}.items():
        (grid / job).mkdir()
        (grid / job / "train.log").write_text(f"Failed: {cause}")
    text = page(grid)
    assert "grid/1 failed: Training diverged." in text
    assert "grid/2 failed" in text
    assert "anna" not in text


def test_panels_show_what_the_saved_model_does(runs):
    def panel(name, key):
        return read_panels(runs[name].folder)[key], wordlab.load(runs[name])

    word_map, vectors = panel("embedding", "word_map")
    nearest = [word_map["words"][at] for at, _ in word_map["neighbours"][word_map["words"].index("paris")]]
    assert nearest == [word for word, _ in vectors.neighbors("paris")]

    surprisal, model = panel("language_modeling", "surprisal")
    *words, _ = (token for token, _ in surprisal["lines"][0])
    bits = np.array(model.score(" ".join(words)).surprisals) / math.log(2)
    assert [value for _, value in surprisal["lines"][0]] == pytest.approx(bits, abs=1e-3)

    errors, tagger = panel("tagging", "errors")
    assert errors["passages"]
    for (_, reference), (_, predicted) in errors["passages"]:
        entities = tagger.tag(" ".join(piece[0] for piece in reference), pretokenized=True).entities
        assert [[entity.text, entity.type] for entity in entities] == [piece[:2] for piece in predicted if piece[1]]
        assert any(wrong for _, _, wrong in reference + predicted)

    ((labels, _, cells),) = read_panels(runs["classification"].folder)["confusion"]["grids"]
    for cell in read_json(runs["classification"].folder / "tables" / "confusion.json"):
        assert cells[labels.index(cell["true"])][labels.index(cell["predicted"])] == cell["count"]


@pytest.mark.parametrize("model", ["ngram", "window"])
def test_a_test_on_some_of_the_batches_leaves_outcomes_for_those(model):
    short = ["trainer.max_steps=2"] * (model != "ngram")
    run = wordlab.train([f"model={model}", "trainer.limit_test_batches=1", "logger=none", *short])
    outcomes = wordlab.compare(run).systems[0].runs[0].outcomes
    assert outcomes.resampled(np.ones(len(outcomes.counts))) == pytest.approx(run.metrics[f"test/{outcomes.score}"])


def test_wandb_gets_the_panels(runs, markup):
    (path,) = runs["classification"].folder.glob("wandb/offline-run-*/files/media/html/panels/confusion*")
    assert html.escape(markup) in path.read_text(encoding="utf-8")
    assert path.name.encode() in next(runs["classification"].folder.glob("wandb/offline-run-*/*.wandb")).read_bytes()


def test_a_panel_takes_arrays(write_run):
    add_panels(write_run("run"), {"gaps": Table("Gaps", ["gap"], np.float32([[0.125]]))})
    assert "0.1250" in page("run")


def test_a_report_replaces_only_a_report(write_run, cli):
    write_run("run")
    assert cli("report", "run").stdout == cli("report", "run").stdout == "run/report.html\n"
    assert "not a report" in cli("report", "run", "-o", "run/metrics.json").stderr
    assert read_json(Path("run/metrics.json"))
    os.mkfifo("pipe")
    assert "not a report" in cli("report", "run", "-o", "pipe").stderr


def test_panels_take_negative_values_and_an_empty_scale(write_run):
    cosines = Heatmaps("Cosines", "word", "word", [(["a"], ["b", "c"], [[-0.25, 0.75]])])
    add_panels(write_run("run"), {"cosines": cosines, "flat": ShadedText("Flat", "bits", 0, [[("a", 0.0)]])})
    assert re.findall(r'style="--share: ([^"]*)', page("run")) == ["0.38", "0.82", "0.0"]


@given(st.lists(st.floats(width=32), min_size=1), st.booleans())
def test_a_chart_stays_in_its_frame(values, log):
    if chart := charts.chart([charts.Line("", 0, list(enumerate(values)))], log):
        assert 2 <= len(chart.y_ticks) <= 8
        assert all(0 <= x <= charts.WIDTH and 0 <= y <= charts.HEIGHT for x, y in chart.lines[0][1])


VISIT = """<script>
const scripts = document.querySelectorAll("script:not([type])").length;
const seen = { errors, scripts, title: document.title, tabs: [] };
for (const tab of document.querySelectorAll("nav button")) {
  tab.click();
  const [article, ...others] = document.querySelectorAll("article:not([hidden])");
  const found = { others: others.length, text: article.innerText, wide: document.body.scrollWidth > innerWidth };
  const [input, canvas] = ["input", "canvas"].map((tag) => article.querySelector(tag));
  if (input) {
    const search = (word) => ((input.value = word), input.dispatchEvent(new Event("input")));
    const listed = () => [...article.querySelectorAll("li")].map((item) => item.textContent);
    found.ink = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length;
    found.lists = ["PARIS", "red", "no such word"].map((word) => (search(word), listed()));
    const map = JSON.parse(article.querySelector("script").textContent), [xs, ys] = layOut(map);
    const apart = (other) => xs.reduce((sum, x, i) => sum + Math.hypot(x - xs[other(i)], ys[i] - ys[other(i)]), 0);
    found.closeness = apart((i) => map.neighbours[i][0][0]) / apart((i) => xs.length - 1 - i);
  }
  seen.tabs.push(found);
}
document.body.replaceChildren(JSON.stringify(seen));
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is absent")
def test_the_page_works_in_a_browser(runs, markup, tmp_path):
    listener = "<head><script>const errors = []; onerror = (message) => errors.push(message);</script>"
    Path("visit.html").write_text(page(*runs.values()).replace("<head>", listener) + VISIT, encoding="utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}", *offline]
    command = [CHROMIUM, *options, "--window-size=600,900", "--dump-dom", (tmp_path / "visit.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    seen = json.loads(html.unescape(re.search("<body>({.*})", dom)[1]))

    assert (seen["errors"], seen["scripts"], seen["title"]) == ([], 4, "Comparison · wordlab")
    tabs = dict(zip(runs, seen["tabs"], strict=True))
    assert not any(tab["others"] or tab["wide"] for tab in tabs.values())
    assert all(TITLES[name][-1] in tabs[name]["text"] for name in TITLES)
    assert markup in tabs["classification"]["text"]
    assert markup in tabs["odd_words"]["lists"][1]
    paris, _, nothing = tabs["embedding"]["lists"]
    assert (paris, nothing) == ([word for word, _ in wordlab.load(runs["embedding"]).neighbors("paris")], [])
    assert tabs["embedding"]["ink"] > 10_000
    assert tabs["embedding"]["closeness"] < 0.1
