"""gensim's whole job, from text to saved and scored vectors: CORPUS QUESTIONS OUTPUT SETTINGS_AS_JSON."""

import json
import sys
import time

from gensim.models import Word2Vec

corpus, questions, output, settings = sys.argv[1:]
model = Word2Vec(vector_size=100, window=5, sample=1e-3, min_count=5, **json.loads(settings))
model.build_vocab(corpus_file=corpus)
started = time.perf_counter()
model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)
seconds = time.perf_counter() - started
model.wv.save_word2vec_format(output, binary=True)
accuracy, _ = model.wv.evaluate_word_analogies(questions, restrict_vocab=30_000)
print(json.dumps({"train/seconds": seconds, "test/analogy_accuracy": accuracy}))
