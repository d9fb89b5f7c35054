"""The built wheel, in an environment that sees the libraries but not this checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOMES = {"src/wordlab": "wordlab", "conf": "wordlab/conf", "plugins": "wordlab/plugins"}

PLUGIN = '''
from wordlab import register
from wordlab.tasks.embedding.word2vec import Word2Vec


@register("summed")
class Summed(Word2Vec):
    """A model that gives only a torch loss."""

    def loss(self, batch):
        hidden = (self.embedding(batch.context) * batch.mask[..., None]).sum(1)
        return self.objective(hidden, batch.centre, batch.negatives)
'''
EXPERIMENT = """# @package _global_
defaults:
  - override /model: summed
model: {dim: 32}
optimizer: {lr: 0.05}
trainer: {max_epochs: 3}
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in HOMES:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "README.md"]:
        shutil.copy(ROOT / name, copy)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=copy, check=True, capture_output=True
    )
    return next((copy / "dist").glob("*.whl"))


def test_the_wheel_holds_every_file(wheel):
    expected = {
        f"{home}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, home in HOMES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_the_wheel_trains_a_users_plugin_and_experiment_from_an_empty_folder(wheel, tmp_path):
    venv.create("env")
    python = tmp_path / "env" / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel]
    subprocess.run(install, check=True, capture_output=True)
    # A folder named in a .pth file is searched, but its own .pth files, which lead to the checkout, are not.
    (next(Path("env/lib").glob("*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    for name, text in {
        "wordlab_plugins/summed.py": PLUGIN,
        "conf/experiment/mine.yaml": EXPERIMENT,
        "plugins/stranger.py": "open('executed', 'w')",
    }.items():
        Path("work", name).parent.mkdir(parents=True)
        Path("work", name).write_text(text)

    command = [python.with_name("wordlab"), "train", "--config-dir", "conf", "experiment=mine", "run_dir=run"]
    subprocess.run(command, cwd="work", check=True)
    assert json.loads(Path("work/run/metrics.json").read_text())["test/analogy_accuracy"] > 0.3
    assert not Path("work/executed").exists()
