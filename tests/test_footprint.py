"""What each command imports, and how much of its input a prediction holds."""

import gc
import select
import subprocess
import sys
import tracemalloc
from collections import deque
from itertools import count, islice

import pytest

import wordlab
from wordlab.text import batching

VERBS = {"window": "tag", "linear": "classify", "ngram": "score", "seq2seq": "translate"}
RARELY_NEEDED = "pandas datasets scipy.signal scipy.stats optuna"
TRAINING = "pytorch_lightning torchmetrics torch._dynamo hydra wandb matplotlib pyarrow sacrebleu"
SCRIPT = """
import atexit, sys
atexit.register(lambda: open("modules.txt", "w").write(" ".join(sys.modules)))
from wordlab.cli import main
main()
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "line.txt").write_text("The queen flew to Paris.\n")
    for model in VERBS:
        settings = {"ngram": [], "seq2seq": ["model.dim=16", "model.beam=1", "data.holdout=0", "trainer.max_steps=30"]}
        short = settings.get(model, ["trainer.max_steps=1"])
        wordlab.train([f"model={model}", *short, "logger=none", f"run_dir={folder / model}"])
    return folder


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", f"numpy torch numba {TRAINING}"),
        ("list", TRAINING),
        ("compare {}/linear", f"torch numba scipy {TRAINING}"),
        ("tag {0}/window {0}/line.txt", f"numba scipy sentencepiece {TRAINING}"),
        ("classify {0}/linear {0}/line.txt", f"numba sentencepiece {TRAINING}"),
        ("score {0}/ngram {0}/line.txt", f"numba scipy sentencepiece {TRAINING}"),
        ("translate {0}/seq2seq {0}/line.txt", f"numba scipy {TRAINING}"),
        ("train model=linear trainer.max_steps=1", "numba pyarrow sacrebleu"),
    ],
)
def test_a_command_leaves_unimported_what_it_does_not_use(command, unused, runs, tmp_path):
    arguments = [argument.format(runs) for argument in command.split()]
    subprocess.run([sys.executable, "-c", SCRIPT, *arguments], check=True, capture_output=True)
    imported = set((tmp_path / "modules.txt").read_text().split())
    assert "wordlab.cli" in imported
    assert imported & {*unused.split(), *RARELY_NEEDED.split()} == set()


@pytest.mark.parametrize("model", VERBS)
def test_an_endless_stream_of_new_words_is_answered_in_constant_memory(model, runs, monkeypatch):
    monkeypatch.setattr(batching, "MOST_CHARACTERS", 2000)
    predict = getattr(wordlab.load(runs / model), VERBS[model])
    answers = predict(f"The queen met {number:x}ville." for number in count(10**6))
    assert next(answers) is not None

    def held_after(lines):
        deque(islice(answers, lines), maxlen=0)
        gc.collect(1)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = held_after(500), held_after(1500)
    finally:
        tracemalloc.stop()
    assert after - before < 1500 * 40  # one short string for each line would take more


@pytest.mark.parametrize("model", VERBS)
def test_a_string_a_list_and_an_iterator_get_the_same_answers(model, runs):
    predict = getattr(wordlab.load(runs / model), VERBS[model])
    lines = ["The queen flew to Paris.", "", "Who is he?"]
    assert list(predict(iter(lines))) == predict(lines) == predict(tuple(lines))
    assert predict(lines[:1]) == [predict(lines[0])]
    assert predict([]) == []
    with pytest.raises(wordlab.WordlabError, match="must be a string"):
        predict(["Who is he?", float("nan")])


def test_a_program_that_writes_a_line_and_waits_gets_its_answer(runs):
    command = [sys.executable, "-m", "wordlab", "score", runs / "ngram"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for lines in [b"The queen flew.\n"], [b"Who is he?\n", b"\n", b"Paris\n"]:
            process.stdin.write(b"".join(lines))
            for line in lines:
                assert select.select([process.stdout], [], [], 60)[0]
                assert process.stdout.readline().split(b"\t")[-1] == line
    assert process.returncode == 0


def test_scipys_signal_module_works_during_and_after_the_import_of_lightning(tmp_path):
    (tmp_path / "pytorch_lightning.py").write_text("from scipy.signal.windows import hann")
    script = "import wordlab.startup as s; s.import_lightning(); import scipy.signal as s; print(s.convolve([2], [3]))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[6]\n"
