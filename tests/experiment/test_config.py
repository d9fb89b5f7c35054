from functools import partial
from pathlib import Path

import pytest
import yaml

import wordlab


@pytest.fixture
def config(cli):
    def composed(*arguments):
        result = cli("train", "--cfg", "job", *arguments)
        assert result.exit_code == 0, result.stderr
        return yaml.safe_load(result.stdout)

    return composed


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=skipgrm", "Did you mean skipgram?"),
        ("modle=cbow", "Did you mean model?"),
        ("model.dimm=3", "no setting model.dimm. Did you mean dim?"),
        ("data.mincount=3", "Did you mean min_count?"),
        ("trainer.max_epoch=3", "Did you mean max_epochs?"),
        ("optimizer.momentun=0.9", "Did you mean momentum?"),
        ("optimizer=adamm", "Did you mean adam"),
        ("data=txt8", "Did you mean text8?"),
        ("model.objective=hierarchial", "Did you mean hierarchical?"),
        ("model=Word2Vec", "Use model=skipgram or model=cbow."),
        ("vector_size=50", "Did you mean model.dim?"),
        ("trainer.epochs=3", "Did you mean trainer.max_epochs?"),
        ("window=3", "Did you mean model.window?"),
        ("model.min_count=1", "Did you mean data.min_count?"),
        ("model=ngram model.dim=3", "Choose from: "),
        ("data=my/corpus.txt", "Did you mean data.train=my/corpus.txt?"),
        ("logger=false", "no logger called 'false'"),
        ("--model cbow", "Settings are KEY=VALUE"),
        ("data.test=a.txt,b.txt", "write 'data.test=[a.txt,b.txt]'"),
        ("run_dir=", "run_dir: the value is empty"),
        ("resume=", "resume: the value is empty"),
        ("model.dim=0", "model.dim cannot be 0. It should be greater than 0."),
        ("model.dim=many", "model.dim"),
        ("model.dim=2.5", "model.dim"),
        ("optimizer.lr=-1", "optimizer.lr cannot be -1"),
        ("optimizer.momentum=-1", "momentum"),
        ("trainer.max_epochs=0", "trainer.max_epochs"),
        ("trainer.precision=bf16-true", "trainer.precision"),
        ("trainer.accelerator=abacus", "trainer: "),
        ("seed=-1", "seed"),
        ("seed=1,2", "needs -m"),
        ("model=cbow data=parallel", "cannot train on parallel data. Use data=corpus"),
        ("data.valid=absent.txt", "data.valid: absent.txt: no such file"),
        ("corpus.txt", "KEY=VALUE"),
        ("data.test=", "data.test: the value is empty"),
        ("data.train=. data.test=unreadable.txt", "which is data.test"),
        ("patience=2", "takes no patience"),
        ("trainer.max_steps=0", "trainer.max_steps"),
        ("trainer.max_time=600", "trainer.max_time"),
        ("hydra/launcher=joblib", "need -m"),
        ("hydra.run.dir=here", "run_dir"),
    ],
)
def test_a_mistake_is_named_before_any_data_is_read(cli, overrides, message):
    Path("unreadable.txt").write_bytes(b"\xff\xff")
    result = cli("train", "data.train=unreadable.txt", *overrides.split())
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) <= 3
    assert not Path("outputs").exists()


def test_a_model_brings_its_defaults_and_the_user_has_the_last_word(config):
    assert config("model=cbow")["optimizer"] == {"name": "sgd", "lr": 0.05}
    assert config("model=cbow", "optimizer.lr=0.1", "data.min_count=1")["optimizer"]["lr"] == 0.1
    assert config("model=cbow", "optimizer=adam")["optimizer"] == {"name": "adam", "lr": 0.001}
    assert config("model=seq2seq")["data"]["name"] == "parallel"


def test_the_users_own_files_overrule_a_models_defaults(config):
    write("mine/data/cased.yaml", "defaults: [corpus]\nlowercase: false")
    write(
        "mine/experiment/wide.yaml",
        "# @package _global_\ndefaults:\n  - override /model: cbow\n  - override /data: cased\n"
        "model: {dim: 300, negatives: '${model.window}'}\ntrainer: {max_epochs: 2}",
    )
    found = config("--config-dir", "mine", "experiment=wide", "model.window=7")
    assert (found["model"]["name"], found["model"]["dim"], found["model"]["negatives"]) == ("cbow", 300, 7)
    assert (found["data"]["lowercase"], found["data"]["min_count"], found["trainer"]["max_epochs"]) == (False, 5, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "model: glove\r\nmodel.dim: 7",
        "model: {name: glove, dim: 7}",
        "# @package _global_\ndefaults: [override /model: glove]\nmodel: {name: glove, dim: 7}",
    ],
)
def test_an_experiment_may_be_written_as_plain_settings(config, text, encoding):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/plain.yaml").write_text(text, encoding=encoding)
    expected = config("model=glove", "model.dim=7")
    assert config("--config-dir", "mine", "experiment=plain") == config("model.name=glove", "model.dim=7") == expected
    if "defaults" not in text:
        assert config("mine/experiment/plain.yaml") == expected


def test_a_config_file_is_laid_over_the_defaults_and_under_the_overrides(config):
    write("mine.yaml", "model: {name: cbow, dim: 7}\noptimizer: {lr: 0.5}")
    found = config("mine.yaml", "seed=3")
    assert (found["model"]["context"], found["model"]["dim"], found["optimizer"]["lr"]) == ("mean", 7, 0.5)


def test_a_choice_on_the_command_line_overrules_a_file_only_where_they_disagree(config):
    write(
        "mine.yaml",
        "model: {dim: 7}\noptimizer: {name: sgd, lr: 0.5}\ndata: {train: a.txt, min_count: 3}\n"
        "trainer: {accelerator: cpu, max_epochs: 9}",
    )
    found = config("mine.yaml", "model=cbow", "optimizer=sgd", "data=text8", "trainer=gpu")
    assert (found["model"]["name"], found["model"]["dim"], found["optimizer"]["lr"]) == ("cbow", 7, 0.5)
    assert (found["data"]["train"][:3], found["data"]["min_count"]) == ("hf:", 3)
    assert (found["trainer"]["accelerator"], found["trainer"]["max_epochs"]) == ("gpu", 9)
    assert config("mine.yaml", "optimizer=adagrad")["optimizer"]["lr"] != 0.5


def test_a_config_file_goes_with_a_config_folder_and_not_with_resume(config, cli):
    write("mine.yaml", "seed: 4")
    write("mine/experiment/wide.yaml", "model.dim: 300")
    found = config("mine.yaml", "--config-dir", "mine", "experiment=wide")
    assert (found["seed"], found["model"]["dim"]) == (4, 300)
    assert "takes no config file" in cli("train", "mine.yaml", "resume=run").stderr
    write("recipe.yaml", "experiment: best_vectors")
    assert "on the command line" in cli("train", "recipe.yaml").stderr


def test_init_from_keeps_what_nothing_overrules(config, cli):
    write("old.csv", "label,text,topic\n" + "".join(f"{n % 2},word {n},{'abc'[n % 3]}\n" for n in range(30)))
    chosen = ["model=mlp", "model.dropout=0.25", "data.label=topic", "data.lowercase=false", "trainer.max_steps=1"]
    wordlab.train([*chosen, "data.train=old.csv", "logger=none", "run_dir=old"])
    write("more.yaml", "init_from: old\nmodel: {l2: 0.5}\ndata: {train: new.csv}")
    for arguments in (["more.yaml"], ["init_from=old", "model=mlp", "model.l2=0.5", "data.train=new.csv"]):
        model, data = map(config(*arguments).get, ["model", "data"])
        assert (model["name"], model["dropout"], model["l2"]) == ("mlp", 0.25, 0.5)
        assert (data["train"], data["label"], data["lowercase"]) == ("new.csv", "topic", False)
    assert "init_from names one run" in cli("train", "-m", "init_from=old,other").stderr


def test_the_config_of_each_job_of_a_sweep_is_printed(cli):
    printed = cli("train", "-m", "model=cbow,ngram", "seed=1,2", "--cfg", "job").stdout
    jobs = [(job["model"]["name"], job["seed"]) for job in yaml.safe_load_all(printed)]
    assert jobs == [("cbow", 1), ("cbow", 2), ("ngram", 1), ("ngram", 2)]
    search = cli("train", "-m", "sweep=mlp", "seed=4", "model.l2=interval(0,1)", "--cfg", "job").stdout
    assert [(job["model"]["name"], job["seed"]) for job in yaml.safe_load_all(search)] == [("mlp", 4)]
    assert not Path("outputs").exists()


@pytest.mark.parametrize("overrides", ["model=cbow", {"model": "cbow"}, [["a", "sentence"]]])
def test_python_calls_take_a_list_of_strings(overrides):
    for call in (wordlab.train, wordlab.sweep, partial(wordlab.evaluate, "run")):
        with pytest.raises(wordlab.WordlabError, match="a list of strings"):
            call(overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data.min_count=99999", "No word occurs"),
        ("-m data.min_count=99998,99999", "No job could start"),
        ("model.dim=1000000000000", "not enough memory"),
    ],
)
def test_a_run_that_cannot_start_leaves_no_folder(cli, overrides, message):
    assert message in cli("train", *overrides.split(), "run_dir=deep/in/here").stderr
    assert list(Path().iterdir()) == []


def test_a_number_of_steps_replaces_the_models_number_of_epochs(config):
    assert "max_epochs" not in config("trainer.max_steps=1000")["trainer"]


def test_a_mistake_in_a_users_file_is_named(cli):
    write("mine/experiment/typo.yaml", "# @package _global_\nmodel: {windw: 3}")
    result = cli("train", "--config-dir", "mine", "experiment=typo")
    assert "model.windw. Did you mean window?" in result.stderr


@pytest.mark.parametrize(
    "name", ["my notes (1).txt", "a[1].txt", "k=v.txt", "Zoë's #1.txt", "a,b.txt", "2024_01", "${x}.txt"]
)
def test_ordinary_file_names_need_no_quoting(cli, name):
    write(name, "some words")
    assert cli("train", f"data.train={name}", "data.min_count=1", "logger=none", "run_dir=é, 1").exit_code == 0
    assert cli("train", "é, 1/config.yaml", "run_dir=again").exit_code == 0


def test_a_list_of_such_names(config):
    assert config("data.train=[é 1.txt, é 2.txt]")["data"]["train"] == ["é 1.txt", "é 2.txt"]


def test_every_built_in_recipe_and_preset_composes(config):
    conf = Path(__file__).parents[2] / "conf"
    for recipe in (conf / "experiment").glob("*.yaml"):
        assert config(f"experiment={recipe.stem}") != config()
    assert config("data=text8")["data"]["train"].startswith("hf:")
