import re
import subprocess
import sys


def test_list_shows_each_model_with_its_task(cli):
    assert re.search(r"^cbow +embedding +The words around", cli("list").stdout, re.MULTILINE)


def test_describe_shows_own_inherited_and_data_settings(cli):
    text = cli("describe", "cbow").stdout
    for row in [
        r"model.context +mean .* mean\|sum",
        "model.dim +100 +Size of",
        "data.min_count +5",
        "optimizer.lr +0.05",
    ]:
        assert re.search(row, text)
    assert "Did you mean cbow?" in cli("describe", "cbw").stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "wordlab", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in result.stdout
    assert not {"torch", "numpy", "hydra"} & {line.split()[-1] for line in result.stderr.splitlines()}
