import numpy as np
import pytest

from wordlab.data.holdout import hold_out
from wordlab.data.lengths import batches_by_length
from wordlab.errors import WordlabError


def test_held_out_parts_share_no_key_and_lose_no_example():
    keys = np.random.default_rng(0).integers(100, size=1000)
    parts = hold_out(keys.tolist(), 0.1, 2, seed=0, most=1000)
    assert sorted(np.concatenate(parts)) == list(range(1000))
    assert [len(set(keys[part])) for part in parts] == [80, 10, 10]


def test_too_few_examples_to_hold_out():
    with pytest.raises(WordlabError, match=r"data\.holdout"):
        hold_out(["a", "b", "a"], 0.1, 2, seed=0, most=1000)


def test_batches_cover_every_sequence_once_within_the_budget():
    lengths = np.append(np.random.default_rng(0).integers(30, size=500), 1000)
    plans = [batches_by_length(lengths, 64, np.random.default_rng(seed)) for seed in (1, 2)]
    for plan in plans:
        assert sorted(np.concatenate(plan)) == list(np.flatnonzero(lengths))
        assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= 64 for rows in plan)
    assert len(plans[0]) == len(plans[1])
    assert {frozenset(rows) for rows in plans[0]} != {frozenset(rows) for rows in plans[1]}
