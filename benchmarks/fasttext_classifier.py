"""The peer for the classifiers, in its own environment: fasttext_classifier.py TRAIN TEST THREADS RATE [timed]."""

import json
import sys
import time
from pathlib import Path
from timeit import repeat

import fasttext

if __name__ == "__main__":
    train, test, threads, lr, *timed = sys.argv[1:]
    started = time.perf_counter()
    model = fasttext.train_supervised(train, epoch=25, lr=float(lr), wordNgrams=2, thread=int(threads), verbose=0)
    seconds = time.perf_counter() - started
    labels, texts = zip(*(line.split(" ", 1) for line in Path(test).read_text("utf-8").splitlines()), strict=True)
    predicted, _ = model.predict(list(texts))
    rate = None
    if timed:
        every = [line.split(" ", 1)[1] for line in Path(train).read_text("utf-8").splitlines()] + list(texts)
        rate = len(every) / min(repeat(lambda: model.predict(every), number=1, repeat=5))
    accuracy = sum(best == [label] for best, label in zip(predicted, labels, strict=True)) / len(labels)
    print(json.dumps({"seconds": seconds, "accuracy": accuracy, "texts_per_second": rate}))
