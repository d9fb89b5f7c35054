"""The peer for the classifiers: python fasttext_classifier.py TRAIN TEST THREADS RATE, in its own environment."""

import json
import sys
import time
from pathlib import Path

import fasttext

if __name__ == "__main__":
    train, test, threads, lr = sys.argv[1:]
    started = time.perf_counter()
    model = fasttext.train_supervised(train, epoch=25, lr=float(lr), wordNgrams=2, thread=int(threads), verbose=0)
    seconds = time.perf_counter() - started
    labels, texts = zip(*(line.split(" ", 1) for line in Path(test).read_text("utf-8").splitlines()), strict=True)
    started = time.perf_counter()
    predicted, _ = model.predict(list(texts))
    rate = len(texts) / (time.perf_counter() - started)
    accuracy = sum(best == [label] for best, label in zip(predicted, labels, strict=True)) / len(labels)
    print(json.dumps({"seconds": seconds, "accuracy": accuracy, "texts_per_second": rate}))
