"""fastText's skip-gram with subwords, in its own environment: CORPUS OUTPUT EPOCHS THREADS."""

import json
import sys
import time
from pathlib import Path

import fasttext

corpus, output, epochs, threads = sys.argv[1:]
started = time.perf_counter()
model = fasttext.train_unsupervised(corpus, "skipgram", epoch=int(epochs), thread=int(threads), t=1e-3, verbose=0)
seconds = time.perf_counter() - started
with Path(output).open("wb") as file:
    file.write(b"%d %d\n" % (len(model.words), model.get_dimension()))
    file.writelines(b"%s %s\n" % (word.encode(), model[word].tobytes()) for word in model.words)
print(json.dumps({"train/seconds": seconds}))
