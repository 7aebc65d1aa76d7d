from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from tests.helpers import build, random_tuning


def test_with_two_classes_it_is_logistic_regression_on_score_differences():
    data = random_tuning(0, classes=2, samples=2000)
    differences = (data.opinions.scores[:, :, 1] - data.opinions.scores[:, :, 0]).T
    differences /= np.sqrt((differences**2).mean(axis=0)) / 2  # The scale that it penalises on.
    reference = LogisticRegression(C=1, tol=1e-8, fit_intercept=False).fit(differences, data.truth)
    support = build("combiner", "logistic(evenness=0)").fit(data).support(data.opinions)
    np.testing.assert_allclose(support, reference.predict_proba(differences), atol=1e-3)


def test_it_needs_neither_the_scale_of_the_scores_nor_the_list_of_classes():
    data = random_tuning(0, classes=4)
    scaled = replace(data.opinions, scores=data.opinions.scores * [[[1e3]], [[1]], [[1e-3]]] + 7)
    combiner = build("combiner", "logistic").fit(data)
    rescaled = build("combiner", "logistic").fit(replace(data, opinions=scaled))
    np.testing.assert_allclose(rescaled.support(scaled), combiner.support(data.opinions), atol=1e-6)
    wider = random_tuning(1, classes=9)
    assert (combiner.support(wider.opinions).argmax(axis=1) == wider.truth).mean() > 0.8


def test_few_sessions_keep_the_weights_together():
    data = random_tuning(3)
    many, few = (
        build("combiner", "logistic").fit(replace(data, groups=groups)).weights_
        for groups in (data.groups, data.groups % 2)
    )
    assert few.std() < many.std() / 5
