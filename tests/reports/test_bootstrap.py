import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU
from scipy import stats

from wordlab.reports.bootstrap import paired_bootstrap
from wordlab.reports.outcomes import MOST_ROWS, Outcomes


def means(values):
    return Outcomes("mean", np.stack([values, np.ones(len(values))], 1), {})


def difference(ours, theirs):
    return paired_bootstrap([[means(seed) for seed in system] for system in (ours, theirs)], baseline=1)[0]


def test_it_agrees_with_the_paired_t_test_where_the_unpaired_one_sees_nothing():
    rng = np.random.default_rng(1)
    theirs, noise = rng.normal(0, 10, 400), rng.normal(size=400)
    ours = theirs + noise - noise.mean() + 0.09
    found, expected = difference([ours], [theirs]), stats.ttest_rel(ours, theirs)
    assert found.value == pytest.approx(0.09)
    assert found.p == pytest.approx(expected.pvalue, abs=0.02)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()), abs=0.01)
    assert expected.pvalue < 0.1 < 0.8 < stats.ttest_ind(ours, theirs).pvalue


def test_a_single_better_answer_is_missed_by_a_share_1_over_e_of_the_draws():
    assert difference([np.arange(200) < 101], [np.arange(200) < 100]).p == pytest.approx(2 / np.e, abs=0.05)


def test_equal_systems_do_not_differ():
    found = difference([np.arange(50) % 2], [np.arange(50) % 2])
    assert (found.value, found.low, found.high, found.p) == (0, 0, 0, 1)


def test_a_gap_that_rests_on_one_lucky_seed_is_not_significant():
    def right(count):
        return np.arange(1000) < count

    assert difference([right(600)], [right(500)]).p < 0.001
    assert difference([right(800), right(500), right(500)], [right(500)] * 3).p > 0.3


@pytest.mark.parametrize(
    ("ours", "theirs"), [([5, 6], [1, 3]), ([7, 8, 9], [3, 5, 6]), ([4, 6, 7, 9, 9], [1, 2, 6]), ([5, 7, 8], [3, 3])]
)
@pytest.mark.filterwarnings("ignore:Precision loss")
def test_where_only_the_seeds_vary_it_is_welchs_test(ours, theirs):
    found = difference([[score] for score in ours], [[score] for score in theirs])
    expected = stats.ttest_ind(ours, theirs, equal_var=False)
    assert found.p == pytest.approx(expected.pvalue, abs=0.015)
    assert found.high - found.low == pytest.approx(np.ptp(expected.confidence_interval()), rel=0.08)


def test_counts_without_their_totals_are_refused_at_once():
    with pytest.raises(ValueError, match=r"\(examples, 2\) counts, not \(3,\)"):
        Outcomes("accuracy", [1, 0, 1], {})


sentences = st.lists(st.sampled_from("abc"), max_size=7).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences, st.integers(1, 3)), min_size=1, max_size=4))
def test_bleu_of_a_resample_is_sacrebleus_of_the_repeated_sentences(rows):
    scores = [BLEU(effective_order=True).sentence_score(ours, [theirs]) for ours, theirs, _ in rows]
    outcomes = Outcomes("bleu", [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores], {}, "bleu")
    ours, theirs = zip(*(row[:2] for row in rows for _ in range(row[2])), strict=True)
    expected = BLEU().corpus_score(ours, [theirs]).score
    assert outcomes.resampled(np.array([row[2] for row in rows])) == pytest.approx(expected)


def test_a_large_test_set_is_stored_in_groups_with_the_same_score(tmp_path):
    values = np.arange(2 * MOST_ROWS + 7) % 3 == 0
    means(values).save(tmp_path)
    assert Outcomes.load(tmp_path).resampled(np.ones(MOST_ROWS)) == pytest.approx(values.mean())


@pytest.mark.parametrize(
    "name", ["embedding", "tagging", "classification", "regression", "language_modeling", "translation"]
)
def test_each_tasks_outcomes_add_up_to_its_score(name, runs):
    outcomes = Outcomes.load(runs[name].folder)
    score = runs[name].metrics[f"test/{outcomes.score}"]
    assert score not in (0, 1, 100)
    assert outcomes.resampled(np.ones(len(outcomes.counts))) == pytest.approx(score)
