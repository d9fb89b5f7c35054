from collections import Counter

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import accuracy_score, f1_score, root_mean_squared_error

from wordlab.metrics.labels import class_scores, regression_scores


def test_class_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    true, predicted = rng.choice(list("aabcd"), 200), rng.choice(list("aabce"), 200)
    assert class_scores(Counter(zip(true, predicted, strict=True))) == pytest.approx(
        {"accuracy": accuracy_score(true, predicted), "f1": f1_score(true, predicted, average="macro")}
    )


def test_regression_scores_agree_with_scipy_and_scikit_learn():
    true, noise = np.random.default_rng(0).normal(size=(2, 50))
    assert regression_scores(true, true + noise) == pytest.approx(
        {"rmse": root_mean_squared_error(true, true + noise), "correlation": pearsonr(true, true + noise)[0]}
    )
    assert regression_scores(true, np.ones(50))["correlation"] is None
