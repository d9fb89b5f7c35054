"""The manual's commands and Python run as they are written, on the sample.

Each page's `sh` and `python` blocks run from top to bottom in an empty folder, beside the files in `examples`. A block
whose first line is `# NAME.py` (or .yaml, .toml) is saved under that name. Below `<!-- not run: WHY -->`, a block's
training commands are only composed.
"""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wordlab
from wordlab.registry import lookup, registered
from wordlab.sample.corpus import analogy_lines, sentences
from wordlab.sample.facts import COUNTRIES, KIN
from wordlab.sample.labelled import labelled_lines
from wordlab.sample.pairs import pair_lines
from wordlab.sample.tagged import tagged_lines
from wordlab.tasks.task import Task
from wordlab.testing import check_model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "plugins.md"
BLOCK = re.compile(r"^(<!-- not run: .*? -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"^# (\S+\.(?:py|yaml|toml))$", re.MULTILINE)
OUTSIDE = ("python", "pip", "git", "torchrun", "srun")  # these install, or start jobs that are not ours to start
MOST_STEPS = 3


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the pages name."""
    labelled = [line.split("\t") for line in labelled_lines(200, seed=1)][1:]
    pairs = [line.split("\t") for line in pair_lines(100, seed=1)]
    tagged = list(tagged_lines(100, seed=1))
    words = [word for row in KIN for word in row]
    contents = {
        "corpus.txt train.txt": sentences(3000, seed=1),
        "more.txt": sentences(1000, seed=2),
        "valid.txt test.txt other.txt sentences.txt texts.txt": sentences(20, seed=3),
        "questions.txt": analogy_lines(),
        "wordsim353.tsv": (f"{row.name}\t{row.capital}\t{len(row.name)}" for row in COUNTRIES),
        "vectors.txt": (f"{word} {len(word)} {at % 2} {at}" for at, word in enumerate(words)),
        "lexicon.tsv": (f"{word}\t{['he', 'she'][at % 2]}" for at, word in enumerate(words)),
        "train.conll dev.conll test.conll other.conll entities.conll": tagged,
        "treebank.conllu": (line and f"1\t{line.split()[0]}\t_\tX\t{line[-1]}\t_\t0\tdep\t_\t_" for line in tagged),
        "reviews.csv": ["body,stars", *(f"{text},{len(label) - 2}" for text, label in labelled)],
        "other.csv": ["text,label", *map(",".join, labelled)],
        "pairs.tsv": map("\t".join, pairs),
        "train.en test.en": (english for english, _ in pairs),
        "train.de test.de": (other for _, other in pairs),
    }
    for at in range(40):
        label, word = [("bills", "invoice"), ("trips", "ticket")][at % 2]
        contents[f"mail/{label}/{at}.txt"] = ["Subject", f"your {word} number {at}"]
    folder = tmp_path_factory.mktemp("examples")
    for names, lines in contents.items():
        text = "".join(f"{line}\n" for line in lines)
        for name in names.split():
            save(folder / name, text)
    return folder


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def files_of(page):
    blocks = [code for _, _, code in BLOCK.findall(page.read_text(encoding="utf-8"))]
    return {named[1]: code for code in blocks if (named := FILE_NAME.search(code))}


@pytest.fixture
def run_page(cli, examples, write_plugin, monkeypatch):
    """Runs a page, and returns what its commands printed. `write_plugin` forgets what the page registers."""
    shutil.copytree(examples, ".", dirs_exist_ok=True)
    monkeypatch.setenv("WANDB_MODE", "disabled")

    def run_line(line, only_compose):
        printed = None
        pipeline, _, target = line.partition(" > ")
        for stage in pipeline.split(" | "):
            program, *arguments = shlex.split(stage.removeprefix("python dev.py "), comments=True)
            if only_compose:
                if [program, *arguments[:1]] != ["wordlab", "train"]:
                    return ""
                arguments += ["--cfg", "job"]
            if program == "wordlab":
                result = cli(*arguments, stdin=printed)
                assert result.exit_code == 0, f"{line}\n{result.stderr}"
                printed = result.stdout
            elif stage.startswith(OUTSIDE):
                return ""
            else:
                printed = subprocess.check_output([program, *arguments], input=printed, text=True)
        if target:
            save(Path(target.split()[0]), printed)
        return printed

    def run(page):
        for name, code in files_of(page).items():
            save(Path(name), code)
        printed, names = "", {}
        for marked, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            assert language, f"Say what language this block is in, or `text`:\n{code}"
            if language == "sh":
                lines = re.findall(r"^[^#\n].*", code.replace("\\\n", ""), re.MULTILINE)
                printed += "".join(run_line(line, only_compose=bool(marked)) for line in lines)
            elif language == "python" and not marked and not FILE_NAME.search(code):
                exec(code, names)
        return printed

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL], ids=name_of)
def test_a_page_runs(page, run_page, monkeypatch):
    options = Task.trainer_options
    monkeypatch.setattr(Task, "trainer_options", lambda task: options(task) | {"max_steps": MOST_STEPS})
    run_page(page)


def test_the_plugins_of_the_tutorial_learn(run_page):
    printed = run_page(TUTORIAL)
    scores = {system.settings["model"]: system.scores for system in wordlab.compare("outputs").systems}
    assert scores["my_tagger"]["test/f1"].mean > 0.8
    assert scores["birnn"]["test/f1"].mean > 0.8
    assert scores["linear"]["test/accuracy"].mean == 1
    assert re.search(r"#\d - #\d +test/perplexity", printed)
    assert re.search(r"#\d - #\d +test/accuracy", printed)
    assert "Hardest stretches" in Path("runs/direction/report.html").read_text()
    runpy.run_path("test_conv_lm.py")["test_conv_lm"]()
    check_model("place_scores")


def test_the_contract_knows_which_way_a_headline_score_improves(write_plugin):
    code = files_of(TUTORIAL)["wordlab_plugins/direction.py"]
    for old, new in [
        ('monitor, mode = "valid/accuracy", "max"', 'headline, mode = "valid/errors", "min"'),
        ('{"accuracy": sum(right) / len(right)}', '{"errors": 1 - sum(right) / len(right)}'),
    ]:
        assert old in code
        code = code.replace(old, new)
    write_plugin("direction.py", code)
    check_model("place_scores")


def test_an_installed_package_is_found_by_its_entry_point(write_plugin, monkeypatch, cli, caplog):
    project = files_of(TUTORIAL)["pyproject.toml"].replace(
        'conv_lm = "conv_lm"', 'absent = "not_shipped"\nconv_lm = "conv_lm"'
    )
    write_plugin("pyproject.toml", project, "package")
    write_plugin("conv_lm.py", files_of(TUTORIAL)["wordlab_plugins/conv_lm.py"], "package")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", "site", "./package"], check=True)
    assert "conv_lm" not in registered("model")

    monkeypatch.syspath_prepend(Path("site").resolve())
    assert re.search("conv_lm +language_modeling +Predicts a word by gated", cli("list").stdout)
    assert "not_shipped of the package wordlab-conv-lm failed to load" in caplog.text
    assert Path(sys.modules[lookup("model", "conv_lm").__module__].__file__).parent.name == "site"
    run = wordlab.train(["model=conv_lm", "model.dim=8", "trainer.max_steps=2", "data.holdout=0.005", "logger=none"])
    assert wordlab.load(run).score("the streets").perplexity > 1
    del sys.modules["conv_lm"]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"\s]*)#?([\w-]*)[)"]', page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
