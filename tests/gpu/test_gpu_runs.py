"""Whole runs on the device, beside the same on the CPU."""

import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import wordlab
from wordlab.errors import Interrupted
from wordlab.registry import lookup, registered, settings_of
from wordlab.sample.corpus import sentences
from wordlab.tasks.embedding.analogies_gpu import mark_on
from wordlab.tasks.task import Task
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors
from wordlab.vectors.analogies import score_analogies

SHORT = {
    "embedding": ["model.dim=8", "data.train=corpus.txt", "data.min_count=2", "trainer.max_steps=3"],
    "tagging": ["trainer.max_steps=3"],
    "classification": ["trainer.max_steps=3"],
    "language_modeling": ["model.dim=8", "data.train=corpus.txt", "trainer.max_steps=8"],
    "translation": ["model.dim=8", "model.beam=2", "trainer.max_steps=3", "data.holdout=0.002"],
}


@pytest.fixture(autouse=True)
def corpus(own_folder):
    Path("corpus.txt").write_text("\n".join(sentences(300, 0)))


def short(name):
    model = lookup("model", name)
    narrow = ["model.hidden=8"] * ("hidden" in settings_of(model))
    return [f"model={name}", *(["data.train=corpus.txt"] if model.closed_form else SHORT[model.task] + narrow)]


def train(*overrides):
    return wordlab.train(["logger=none", "trainer=gpu", *overrides])


def weights(run):
    return load_file(run.folder / "model" / "weights.safetensors")


def assert_same_scores(scores, run):
    tested = {key: value for key, value in run.metrics.items() if key.startswith("test/") and type(value) is float}
    assert tested
    assert {key: scores[key] for key in tested} == pytest.approx(tested, rel=1e-3)


def forbid_waiting(monkeypatch, after):
    """Makes it an error for the host to wait for the device during a training step, from so many steps on."""

    def around(hook, mode):
        def wrapped(task, *args):
            torch.cuda.set_sync_debug_mode(mode if task.steps_trained >= after else "default")
            hook(task, *args)

        monkeypatch.setattr(Task, hook.__name__, wrapped)

    around(Task.on_train_batch_start, "error")
    around(Task.on_train_batch_end, "default")


@pytest.mark.parametrize("name", registered("model"))
def test_a_model_trains_without_waiting_and_scores_the_same_on_the_cpu(name, monkeypatch):
    forbid_waiting(monkeypatch, after=5 if lookup("model", name).task == "language_modeling" else 1)
    try:
        run = train(*short(name))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert_same_scores(wordlab.evaluate(run), run)


@pytest.mark.parametrize("name", ["birnn", "window", "mlp", "pointer_sentinel", "seq2seq"])
def test_a_model_from_the_cpu_scores_the_same_on_the_gpu_and_trains_on(name):
    run = wordlab.train(["logger=none", "trainer.deterministic=true", *short(name)])
    on_gpu = wordlab.evaluate(run, ["trainer=gpu"])
    assert_same_scores(on_gpu, run)
    assert train(*short(name), f"init_from={run.folder}").metrics["train/loss"] < run.metrics["train/loss"]


@pytest.fixture
def replays(monkeypatch):
    """Grows by one with each replay of a graph."""
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(replay(graph)))
    return seen


@pytest.mark.parametrize(
    "name", [name for name in registered("model") if getattr(lookup("model", name), "capturable", 0)]
)
def test_replayed_steps_are_the_plain_ones(name, replays, monkeypatch):
    """Over three epochs, with dropout, clipping and a falling rate."""
    settings = [*short(name), "trainer.max_steps=24", "trainer.limit_train_batches=8", "data.batch_size=4"]
    settings += ["optimizer=sgd", "optimizer.lr=1"]
    graphed = train(*settings)
    count = len(replays)
    monkeypatch.setattr(lookup("model", name), "capturable", False)
    plain = train(*settings)
    assert 12 <= count == len(replays)
    for key in ("train/loss", "train/gradient_norm", "test/perplexity"):
        assert graphed.metrics[key] == pytest.approx(plain.metrics[key], rel=1e-3)
    for key, wanted in weights(plain).items():
        np.testing.assert_allclose(weights(graphed)[key], wanted, atol=1e-3)


def test_a_graphed_run_resumes_exactly(replays, monkeypatch):
    settings = [*short("rnn_lm"), "trainer.max_steps=16", "data.batch_size=4", "trainer.deterministic=true"]
    whole, record = train(*settings), Task.record_step

    def interrupt(task, *step):
        record(task, *step)
        if task.steps_trained == 7:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Task, "record_step", interrupt)
    with pytest.raises(Interrupted):
        train(*settings, "run_dir=stopped")
    replays.clear()
    resumed = wordlab.train(["resume=stopped"])
    assert len(replays) == 8
    for key, wanted in weights(whole).items():
        np.testing.assert_array_equal(weights(resumed)[key], wanted)


def test_a_cell_that_waits_for_the_device_trains_without_a_graph(write_plugin, replays):
    code = """
from wordlab.nn.cells import Elman, register_cell

@register_cell("scaled")
class Scaled(Elman):
    def step(self, drive, state, weight):
        return super().step(drive, state, weight / weight.abs().max().item())
"""
    write_plugin("scaled.py", code)
    run = train(*short("rnn_lm"), "model.cell=scaled", "trainer.max_steps=3")
    assert not replays
    assert "without a CUDA graph" in (run.folder / "train.log").read_text()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ([], None),
        (["model.objective=hierarchical"], "CPU's fused kernel, because it has no GPU kernel"),
        (["model.window=25"], "CPU's fused kernel, because it has no GPU kernel"),
        (["trainer.deterministic=true", "trainer.devices=[0]"], "CPU's fused kernel, because a GPU adds"),
        (["model.objective=softmax"], "trains on its torch loss"),
        (["optimizer=adam"], "trains on its torch loss"),
    ],
)
def test_word_vectors_say_when_they_leave_the_gpu_kernel(settings, said):
    run = train(*short("skipgram"), *settings)
    lines = [line for line in (run.folder / "train.log").read_text().splitlines() if " trains on " in line]
    assert [said in line for line in lines] == [True] * bool(said)
    assert ("train/compile_seconds" in run.metrics) == (said is None)


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_analogies_get_the_same_marks(method):
    """Each answer is nearly right, so about half are found. Words come in two cases."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, 16)).astype(np.float32)
    matrix[3::4] = 2 * matrix[3::4] + matrix[1::4] - matrix[0::4] + matrix[2::4]
    words = [f"w{row}" for row in range(400)]
    vectors = Vectors(Vocabulary(words + [word.upper() for word in words]), np.concatenate([matrix, matrix * 2]))
    questions = {"all": np.reshape(words, (-1, 4)).tolist()}
    (wanted,) = score_analogies(vectors, questions, method=method)
    (found,) = score_analogies(vectors, questions, method=method, mark=partial(mark_on, torch.device("cuda")))
    assert 0.2 < wanted.accuracy < 0.95
    np.testing.assert_array_equal(found.marks, wanted.marks)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["skipgram", "cbow"])
@pytest.mark.parametrize("subsample", [1e-3, 0])
def test_word2vec_learns_the_sample(name, subsample):
    settings = [f"model={name}", f"model.subsample={subsample}"]
    wanted = wordlab.train(["logger=none", *settings]).metrics["test/analogy_accuracy"]
    assert train(*settings).metrics["test/analogy_accuracy"] > wanted - 0.15


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["skipgram", "glove", "birnn", "rnn_lm", "seq2seq"])
def test_two_processes_share_the_device_over_gloo(name):
    run = train(*short(name), "trainer.devices=[0,0]")
    assert_same_scores(wordlab.evaluate(run), run)
