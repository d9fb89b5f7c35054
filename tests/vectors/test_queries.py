import numpy as np
import pytest
from gensim.models import KeyedVectors

from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors


def test_several_words_give_a_matrix_and_the_neighbours_that_gensim_finds():
    words, matrix = list("abcdefghij"), np.random.default_rng(0).normal(size=(10, 4)).astype(np.float32)
    ours, peer = Vectors(Vocabulary(words), matrix), KeyedVectors(4)
    peer.add_vectors(words, matrix)
    np.testing.assert_array_equal(ours[["c", "a"]], peer[["c", "a"]])
    assert dict(ours.neighbors(["c", "a"], 3)) == pytest.approx(dict(peer.most_similar(["c", "a"], topn=3)), rel=1e-5)
