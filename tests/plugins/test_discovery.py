import importlib
import os
import sys
from pathlib import Path

import pytest

from wordlab import WordlabError, register
from wordlab.registry import lookup, registered
from wordlab.tasks.model import Model

HEAD = "from wordlab import register\nfrom wordlab.plugins.classification.linear import LinearClassifier\n"


def model(name, body="pass"):
    return f"@register({name!r})\nclass Model_{name}(LinearClassifier):\n    {body}\n"


def composes(cli, name):
    return cli("train", f"model={name}", "--cfg", "job")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (model("broken") + "import no_such_module\n", "No module named 'no_such_module' (line 6)"),
        ("def (", "line 3"),
        ("raise SystemExit(2)", "SystemExit"),
        ("@register\nclass Bare(LinearClassifier): ...", "needs a name"),
        ("@register('broken')\nclass Plain: ...", "must derive"),
        (model("broken", "def __init__(self, *, size: 'Missing' = 1): ..."), "'Missing' is not defined"),
        (model("broken", "def __init__(self, vocab): ..."), "`vocab` of Model_broken needs a type"),
        (model("broken", "def __init__(self, *, size: int = None): ..."), "Model_broken"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other(code, cause, write_plugin, cli, caplog):
    path = write_plugin("a_broken.py", HEAD + code)
    write_plugin("b_sound.py", HEAD + model("sound"))
    assert composes(cli, "sound").exit_code == composes(cli, "mlp").exit_code == 0
    assert caplog.text.count(path) == 1
    refused = composes(cli, "broken")
    assert refused.exit_code == 1
    assert path in refused.stderr
    assert cause in refused.stderr
    assert "sound" in cli("list").stdout


def test_a_broken_file_loads_once_it_is_mended(write_plugin):
    path = write_plugin("mine.py", HEAD + model("mine") + "1 / 0\n")
    assert "mine" not in registered("model")
    write_plugin("mine.py", HEAD + model("mine"))
    os.utime(path, (1, 1))
    assert lookup("model", "mine").name == "mine"


def test_a_name_taken_twice_is_refused_with_both_files(write_plugin, cli):
    first = write_plugin("first.py", HEAD + model("twice"))
    second = write_plugin("second.py", HEAD + model("twice") + model("mlp") + model("once"))
    assert all(path in composes(cli, "twice").stderr for path in (first, second))
    assert all(path in composes(cli, "mlp").stderr for path in (second, "classification/mlp.py"))
    assert composes(cli, "once").exit_code == composes(cli, "linear").exit_code == 0


def test_a_notebook_may_define_a_class_again_but_not_take_a_name(write_plugin):
    for _ in range(2):
        scope = {"__name__": "notebook"}
        exec(HEAD + model("again"), scope)
    assert lookup("model", "again") is scope["Model_again"]
    with pytest.raises(WordlabError, match=r"already taken by MLPClassifier in .*mlp\.py"):
        exec(HEAD + model("mlp"), scope)
    assert lookup("model", "mlp").__name__ == "MLPClassifier"


def test_a_model_needs_a_task(write_plugin):
    with pytest.raises(WordlabError, match="must derive from a task's model class"):
        register("taskless")(type("Taskless", (Model,), {}))


def test_the_variable_names_files_and_folders_whose_files_may_share_a_name(write_plugin, monkeypatch, caplog):
    for folder in ("one", "two", "wordlab_plugins"):
        write_plugin("_name.py", f"NAME = 'from_{folder}'", folder)
        write_plugin(
            "m.py", f"{HEAD}from ._name import NAME\nregister(NAME)(type('M', (LinearClassifier,), {{}}))", folder
        )
    write_plugin("stranger.py", "open('executed', 'w')", "plugins")
    monkeypatch.setenv("WORDLAB_PLUGINS", os.pathsep.join(["one", "two/m.py", "absent"]))
    assert {"from_one", "from_two", "from_wordlab_plugins"} <= set(registered("model"))
    assert "absent failed to load" in caplog.text
    assert not Path("executed").exists()


def test_a_plugin_that_its_author_also_imports_is_no_clash(write_plugin, monkeypatch):
    write_plugin("imported.py", HEAD + model("imported"))
    monkeypatch.syspath_prepend(Path("wordlab_plugins").resolve())
    importlib.import_module("imported")
    registered("model")
    assert lookup("model", "imported").name == "imported"
    del sys.modules["imported"]


@pytest.mark.parametrize(
    ("task", "name", "message"),
    [
        ("taging", "mine", "Did you mean tagging?"),
        ("tagging", "../mine", "lower-case letters"),
        ("tagging", "null", "lower-case letters"),
        ("tagging", "birnn", "already a model"),
        ("tagging", "notes", "exists"),
    ],
)
def test_new_plugin_refuses(task, name, message, write_plugin, cli):
    notes = Path(write_plugin("notes.py", "# mine"))
    result = cli("new-plugin", task, name)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert [path.name for path in Path().rglob("*.py")] == ["notes.py"]
    assert notes.read_text() == "# mine"


@pytest.mark.parametrize("name", ["tensor", "none"])
def test_a_starters_class_takes_no_name_that_it_needs(name, write_plugin, cli):
    cli("new-plugin", "tagging", name)
    assert lookup("model", name).__name__ == f"My{name.title()}"
