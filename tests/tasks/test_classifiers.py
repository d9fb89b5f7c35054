import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, f1_score

import wordlab
from wordlab.errors import WordlabError
from wordlab.registry import lookup
from wordlab.text.labels import Labels
from wordlab.text.ngrams import NgramBag
from wordlab.text.token_types import number_types
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors

WORDS = [f"w{number}" for number in range(240)]
MATRIX = np.random.default_rng(0).normal(1, [3, 1, 1, 0.3], (len(WORDS), 4)).astype(np.float32)
VALUES = MATRIX @ [1, -2, 0, 5] + np.random.default_rng(1).normal(0, 2, len(WORDS))


def train(folder, *overrides):
    return wordlab.train([f"run_dir={folder / 'run'}", "logger=none", *overrides])


def train_on_words(folder, labels, *overrides):
    """Trains on the first 200 words, and deletes the data and the vectors."""
    (data := folder / "data").mkdir()
    Vectors(Vocabulary(WORDS), MATRIX).export(data / "vectors.txt")
    (data / "train.csv").write_text("word,label\n" + "".join(map("{},{}\n".format, WORDS[:200], labels)))
    run = train(folder, f"data.train={data / 'train.csv'}", f"model.vectors={data / 'vectors.txt'}", *overrides)
    shutil.rmtree(data)
    return run


def untrained(name, labels, **settings):
    torch.manual_seed(0)
    bag = NgramBag.from_texts(number_types([WORDS[:9]]), order=2, min_count=1, max_size=None)
    vectors = Vectors(Vocabulary(WORDS), MATRIX)
    model = lookup("model", name)(Vocabulary(WORDS[:9]), bag, Labels.from_values(labels), vectors=vectors, **settings)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    return model.double().eval()


def batch(model, *texts):
    found = model.features.encode(texts).batch(np.arange(len(texts)))
    return found._replace(vectors=found.vectors.double().requires_grad_())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("mlp"), "model=mlp", "trainer.max_epochs=2")


def test_mlp_learns_the_sample_and_says_which_head_it_chose(run):
    assert run.metrics["test/accuracy"] > 0.95
    assert "multiclass head: there are 3 different labels" in next(run.folder.glob("*.log")).read_text()


def test_classify_answers_line_for_line(run, cli):
    text = "My uncle sang with a cat.\n\nWhat is the yen worth?\n"
    family, empty, money = (
        line.split("\t") for line in cli("classify", run.folder, "--top", "3", stdin=text).stdout.splitlines()
    )
    assert (family[0], empty, money[0]) == ("family", [""], "money")
    assert sum(map(float, money[1::2])) == pytest.approx(1, abs=1e-3)

    rows = list(map(json.loads, cli("classify", run.folder, "--json", stdin=text).stdout.splitlines()))
    assert [row["label"] for row in rows] == ["family", None, "money"]
    alone = wordlab.load(run.folder).classify("What is the yen worth?")
    assert rows[2]["probabilities"] == pytest.approx(alone.probabilities, abs=1e-6)


def test_scores_and_confusion_agree_with_scikit_learn(tmp_path):
    labels = np.array(["$low", "[mid]", "top$"])[np.digitize(VALUES, [0, 3])]
    true = [*labels[200:-1], "new"]
    (tmp_path / "test.txt").write_text("".join(map("__label__{} {}\n".format, true, WORDS[200:])))
    run = train_on_words(tmp_path, labels, "model=linear", f"data.test={tmp_path / 'test.txt'}")

    predicted = [found.label for found in wordlab.load(run.folder).classify(WORDS[200:])]

    assert run.metrics["test/accuracy"] == np.mean(np.array(true) == predicted) > 0.5
    assert run.metrics["test/f1"] == pytest.approx(f1_score(true, predicted, average="macro"))
    expected = confusion_matrix(true, predicted)
    cells = json.loads((run.folder / "tables" / "confusion.json").read_text())
    assert [cell["count"] for cell in cells] == expected[expected > 0].tolist()


def test_linear_regression_converges_to_least_squares(tmp_path):
    run = train_on_words(
        tmp_path,
        1000 * VALUES,
        "model=linear",
        "optimizer.lr=0.3",
        "data.holdout=0",
        "data.batch_size=200",
        "trainer.max_epochs=200",
    )
    expected = LinearRegression().fit(MATRIX[:200], 1000 * VALUES[:200]).predict(MATRIX[200:])
    ours = [found.label for found in wordlab.load(run.folder).classify(WORDS[200:])]
    assert ours == pytest.approx(expected, abs=1e-3 * float(expected.std()))


def test_logistic_regression_with_a_penalty_converges_to_scikit_learns(tmp_path):
    labels = (VALUES > 3).astype(int)
    settings = "data.holdout=0", "data.batch_size=200", "trainer.max_epochs=200", "model.l2=0.05"
    predictor = wordlab.load(train_on_words(tmp_path, labels, "model=linear", *settings).folder)
    inputs = (MATRIX - MATRIX.mean(0)) / np.sqrt(MATRIX.var(0).sum())
    theirs = LogisticRegression(C=1 / (0.05 * 200), tol=1e-8).fit(inputs[:200], labels[:200])
    ours = [found.probabilities["1"] for found in predictor.classify(WORDS[200:])]
    assert ours == pytest.approx(theirs.predict_proba(inputs[200:])[:, 1], abs=1e-3)


def test_a_setting_overrides_the_head(tmp_path):
    stars = np.digitize(VALUES, [-2, 1, 4, 7]) + 1
    run = train_on_words(tmp_path, stars, "model=mlp", "model.head=regression", "model.freeze=false", "model.bag=true")
    assert run.metrics["test/correlation"] > 0.6
    assert run.metrics["test/rmse"] < stars.std()


def test_init_from_refuses_a_new_label(run, tmp_path):
    (tmp_path / "more.txt").write_text("__label__sport a fast game\n")
    with pytest.raises(WordlabError, match="'sport'"):
        train(tmp_path, f"init_from={run.folder}", "model=mlp", "data.train=more.txt", "data.holdout=0")


def test_settings_that_need_vectors_are_refused_without_them(tmp_path):
    with pytest.raises(WordlabError, match=r"model\.vectors"):
        train(tmp_path, "model=linear", "model.bag=false")


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_bag_equals_one_made_from_strings(order):
    def spelled_out(words):
        padded = ["", *words, ""]
        runs = {tuple(padded[at : at + n]) for n in range(1, order + 1) for at in range(len(padded) - n + 1)}
        return runs - {("",)} | {word[:5] for word in words if len(word) >= 5}

    rng = np.random.default_rng(0)
    texts = [rng.choice(["so", "bored", "boredom", "a", "é"], size).tolist() for size in rng.integers(7, size=40)]
    bags = list(map(spelled_out, texts))
    known = {gram for gram in set().union(*bags) if sum(gram in bag for bag in bags[:20]) >= 2}

    matrix = NgramBag.from_texts(number_types(texts[:20]), order, 2, max_size=None).matrix(number_types(texts))

    products = [[len(a & b & known) / max(len(a) * len(b), 1) ** 0.5 for a in bags] for b in bags]
    np.testing.assert_allclose((matrix @ matrix.T).toarray(), products, atol=1e-6)


def test_the_bags_gradient_is_that_of_the_dense_product():
    model = untrained("linear", "abc", bag=True)
    encoded = model.features.encode(["w1 w2 w1", "", "w2 w3 other"])
    table = model.layer.bag_weight
    ours = torch.autograd.grad(encoded.batch().bag.times(table).square().sum(), table)
    dense = torch.autograd.grad((torch.from_numpy(encoded.bag.toarray()).double() @ table).square().sum(), table)
    torch.testing.assert_close(ours, dense)


def test_a_bag_too_large_to_train_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("wordlab.tasks.classification.texts.MOST_WEIGHTS", 300)
    with pytest.raises(WordlabError, match=r"data\.max_vocab=100 or lower, or use model=mlp"):
        train(tmp_path, "model=linear")


def test_a_rate_far_too_high_saves_no_model(tmp_path):
    with pytest.raises(WordlabError, match="diverged"):
        train_on_words(tmp_path, np.arange(200) % 3, "model=mlp", "optimizer.lr=1000", "trainer.max_epochs=2")
    assert not (tmp_path / "run" / "model").exists()


def test_an_outlier_in_an_epochs_last_steps_is_no_divergence(tmp_path):
    labels = np.arange(200) / 200 + 1e4 * (np.arange(200) % 199 == 7)
    short_steps = ["data.batch_size=10", "trainer.log_every_n_steps=1", "trainer.max_epochs=40", "data.holdout=0"]
    assert (train_on_words(tmp_path, labels, "model=linear", *short_steps).folder / "model").exists()


def test_a_large_weight_penalty_is_no_divergence(tmp_path):
    run = train_on_words(tmp_path, np.arange(200) % 3, "model=mlp", "model.l2=5", "trainer.max_steps=2")
    assert run.metrics["train/loss"] > 20


def test_a_text_is_the_mean_of_the_words_that_have_a_vector():
    model = untrained("linear", "ab", freeze=False)
    first, second, both, none = model(batch(model, "w1", "w200", "w1 unknown w200", "unknown"))
    torch.testing.assert_close(both, (first + second) / 2, atol=1e-6, rtol=0)
    torch.testing.assert_close(none, model.layer.bias)


HEADS = {
    "regression": (["-1.5", "1.5"], lambda scores: 2 * (scores - 1)),
    "binary": (["a", "b"], lambda scores: scores.sigmoid() - 1),
    "multiclass": (["a", "b", "c"], lambda scores: scores.softmax(0) - torch.tensor([0, 0, 1])),
}


@pytest.mark.parametrize("head", HEADS)
def test_each_head_has_its_closed_form_gradients(head):
    labels, error = HEADS[head]
    model = untrained("linear", labels, head=head, l2=0.1)
    texts = batch(model, "w1 w2")
    model.loss(model(texts), model.targets(labels[-1:])).backward()

    x, w = texts.vectors[0], model.layer.vector_weight.T
    d = error(w @ x + model.layer.bias)
    torch.testing.assert_close(texts.vectors.grad[0], w.T @ d)
    torch.testing.assert_close(model.layer.vector_weight.grad.T, d.outer(x) + 0.1 * w)
    torch.testing.assert_close(model.layer.bias.grad, d)


DERIVATIVES = {
    "sigmoid": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "relu": lambda a: (a > 0).double(),
}


@pytest.mark.parametrize("activation", DERIVATIVES)
def test_a_hidden_layers_error_comes_back_through_the_weights(activation):
    labels, error = HEADS["multiclass"]
    model = untrained("mlp", labels, hidden=6, activation=activation)
    texts = batch(model, "w1 w2")
    model.loss(model(texts), model.targets(["c"])).backward()

    x, (top,) = texts.vectors[0], model.layers
    a = getattr(torch, activation)(x @ model.first.vector_weight + model.first.bias)
    d = error(top.weight @ a + top.bias)
    hidden_error = top.weight.T @ d * DERIVATIVES[activation](a)
    torch.testing.assert_close(top.weight.grad, d.outer(a))
    torch.testing.assert_close(model.first.vector_weight.grad.T, hidden_error.outer(x))
