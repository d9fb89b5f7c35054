"""The files and commands of docs/plugins.md, taken from the page."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import wordlab
from wordlab.registry import lookup, registered
from wordlab.testing import check_model

PAGE = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^```(?:python|toml)\n# (\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


def test_the_tutorial(write_plugin, cli):
    for name, code in FILES.items():
        write_plugin(name, code, folder=".")
    for number in range(40):
        label, word = [("bills", "invoice"), ("trips", "ticket")][number % 2]
        write_plugin(f"{number}.txt", f"Subject\nyour {word} number {number}\n", f"mail/{label}")

    printed = ""
    for line in "".join(re.findall(r"^```sh\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)).splitlines():
        _, command, *arguments = shlex.split(line, comments=True)
        result = cli(command, *arguments, *["logger=csv"] * (command == "train"))
        assert result.exit_code == 0, (line, result.stderr)
        printed += result.stdout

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
    code = FILES["wordlab_plugins/direction.py"]
    for old, new in [
        ('monitor, mode = "valid/accuracy", "max"', 'headline, mode = "valid/errors", "min"'),
        ('{"accuracy": sum(right) / len(right)}', '{"errors": 1 - sum(right) / len(right)}'),
    ]:
        assert old in code
        code = code.replace(old, new)
    write_plugin("direction.py", code)
    check_model("place_scores")


def test_an_installed_package_is_found_by_its_entry_point(write_plugin, monkeypatch, cli, caplog):
    project = FILES["pyproject.toml"].replace('conv_lm = "conv_lm"', 'absent = "not_shipped"\nconv_lm = "conv_lm"')
    write_plugin("pyproject.toml", project, "package")
    write_plugin("conv_lm.py", FILES["wordlab_plugins/conv_lm.py"], "package")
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
