"""Every registered model and every starter keeps the contract, and the contract notices those that do not."""

from pathlib import Path

import pytest

from wordlab.cli.plugins import TASKS
from wordlab.registry import lookup, registered, settings_of
from wordlab.testing import check_model

SMALL = {
    "embedding": ["model.dim=32"],
    "tagging": ["trainer.max_epochs=1", "optimizer.lr=0.02"],
    "classification": ["trainer.max_epochs=1"],
    "language_modeling": ["model.dim=16", "trainer.max_steps=40", "optimizer.lr=0.05", "data.holdout=0.005"],
    "translation": ["model.dim=32", "trainer.max_epochs=1", "model.beam=1", "optimizer.lr=0.02"],
}


@pytest.mark.parametrize("trainer", ["default", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", registered("model"))
def test_a_registered_model(name, trainer):
    model = lookup("model", name)
    narrow = ["model.hidden=32"] * ("hidden" in settings_of(model))
    check_model(
        name,
        [
            f"trainer={trainer}",
            f"trainer.deterministic={trainer != 'gpu'}",
            *([] if model.closed_form else SMALL[model.task] + narrow),
        ],
    )


@pytest.mark.parametrize("task", TASKS)
def test_a_starter(task, cli, write_plugin):
    assert "wordlab train model=fresh_one" in cli("new-plugin", task, "fresh_one").stdout
    assert "class FreshOne(" in Path("wordlab_plugins/fresh_one.py").read_text()
    assert lookup("model", "fresh_one").task == task
    check_model("fresh_one", SMALL[task] + ["trainer.max_epochs=2", "optimizer.lr=0.03"] * (task == "embedding"))


IDLE = ("        self.output =", "        self.spare = nn.Linear(2, 2)\n        self.output =")
UNSAVED = ("        self.output =", "        self.shift = __import__('torch').rand(1)\n        self.output =")


@pytest.mark.parametrize(
    ("task", "edits", "faults"),
    [
        ("classification", [IDLE], ["parameter spare.weight never", "parameter spare.bias never"]),
        ("classification", [UNSAVED, ("values * gates", "(values + self.shift) * gates")], ["after saving"]),
        ("classification", [("values * gates", "(values - values.mean(0)) * gates")], ["other texts in a batch"]),
        (
            "classification",
            [("self.output(values * gates.sigmoid())", "0 * self.output(values * gates)")],
            ["does not learn", *["never gets a gradient"] * 4],
        ),
        ("tagging", [("inputs * real[..., None]", "inputs")], ["padding"]),
        ("language_modeling", [("self.rnn(words, state)", "self.rnn(words, None)")], ["where a text is cut"]),
        (
            "language_modeling",
            [("words + outputs", "words + outputs + words.mean(1, keepdim=True)")],
            ["later tokens", "where a text is cut"],
        ),
        ("translation", [(".masked_fill(padding[:, None], -torch.inf)", "")], ["padding"]),
    ],
)
def test_a_faulty_model_is_told_its_faults_and_no_others(task, edits, faults, cli, write_plugin):
    cli("new-plugin", task, "faulty")
    code = Path("wordlab_plugins/faulty.py").read_text()
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    write_plugin("faulty.py", code)
    with pytest.raises(AssertionError, match="model=faulty breaks the contract") as caught:
        check_model("faulty", SMALL[task])
    found = str(caught.value).splitlines()[1:]
    assert len(found) == len(faults), found
    assert all(fault in line for fault, line in zip(faults, found, strict=True)), found
