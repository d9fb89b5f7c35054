"""The peer for `birnn`: python flair_tagger.py FOLDER. Runs in its own environment.

FOLDER holds job.json (sentences, words and sizes) and vectors.npy. Prints the speeds and the predicted tags.
"""

import json
import logging
import sys
import time
from pathlib import Path

import numpy as np
import torch
from flair.data import Corpus, Sentence
from flair.embeddings import WordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer


def labelled(tokens: list[str], spans: list[tuple[int, int, str]]) -> Sentence:
    sentence = Sentence(tokens)
    for start, end, kind in spans:
        sentence[start:end].add_label("ner", kind)
    return sentence


def tags_of(sentence: Sentence) -> list[str]:
    tags = ["O"] * len(sentence)
    for span in sentence.get_spans("ner"):
        for offset, token in enumerate(span):
            tags[token.idx - 1] = f"{'I' if offset else 'B'}-{span.tag}"
    return tags


if __name__ == "__main__":
    logging.getLogger("flair").setLevel(logging.ERROR)
    folder = Path(sys.argv[1])
    job, matrix = json.loads((folder / "job.json").read_bytes()), torch.from_numpy(np.load(folder / "vectors.npy"))
    vocab = {word: row for row, word in enumerate(job["words"])}
    embeddings = WordEmbeddings(None, vocab=vocab, embedding_length=matrix.shape[1], name="words")
    embeddings.embedding.weight[:-1] = matrix
    corpus = Corpus([labelled(*example) for example in job["train"]], sample_missing_splits=False)
    labels = corpus.make_label_dictionary("ner", add_unk=False)
    tagger = SequenceTagger(embeddings, labels, "ner", hidden_size=job["hidden"], reproject_embeddings=False)

    started = time.perf_counter()
    ModelTrainer(tagger, corpus).fine_tune(
        folder / "flair",
        learning_rate=job["rate"],
        mini_batch_size=job["batch_size"],
        max_epochs=1,
        embeddings_storage_mode="none",
        save_final_model=False,
        create_file_logs=False,
    )
    training = time.perf_counter() - started

    sentences = [Sentence(tokens) for tokens in job["test"]]
    tagger.eval()
    started = time.perf_counter()
    tagger.predict(sentences, mini_batch_size=256)
    tagging = time.perf_counter() - started
    print(json.dumps({"training": training, "tagging": tagging, "tags": list(map(tags_of, sentences))}))
