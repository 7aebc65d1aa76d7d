import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import gmean, rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestCentroid, NearestNeighbors

from polyfuse.core import REJECTED, normalise
from tests.helpers import build, opinions_of, opinions_saying, random_tuning, tuning_data

TRAINED = ["weighted-vote", "least-squares", "decision-templates", "stacking"]
DYNAMIC = ["local-accuracy", "knora"]
FIXED = {
    "product": lambda seen: gmean(seen),
    "median": lambda seen: np.median(seen, axis=0),
    "min": lambda seen: seen.min(axis=0),
    "max": lambda seen: seen.max(axis=0),
    "borda": lambda seen: rankdata(seen, axis=1).sum(axis=0),
}


def fitted(text, data):
    return build("combiner", text).fit(data)


def side_by_side(data):
    return np.hstack(list(data.opinions.probabilities))


@pytest.mark.parametrize("name", FIXED)
def test_fixed_rules_use_only_the_members_that_saw_the_sample(name):
    opinions = random_tuning(0, members=5, samples=60, missing=0.3).opinions
    support = build("combiner", name).support(opinions)
    for t in np.flatnonzero(opinions.seen.any(axis=0)):
        expected = normalise(FIXED[name](opinions.probabilities[opinions.seen[:, t], t]))
        np.testing.assert_allclose(support[t], expected, atol=1e-6)


def test_borda_shares_tied_ranks():
    probabilities = normalise(np.random.default_rng(0).integers(1, 3, (3, 50, 5)))
    support = build("combiner", "borda").support(opinions_of(probabilities))
    np.testing.assert_allclose(support, normalise(rankdata(probabilities, axis=2).sum(axis=0)))


def test_the_product_of_many_members_does_not_underflow():
    opinions = opinions_of([[[1e-6, 1 - 1e-6]]] * 200 + [[[1 - 1e-6, 1e-6]]] * 201)
    assert build("combiner", "product").support(opinions).argmax() == 0
    assert build("combiner", "product").support(opinions).min() > 0.4


@pytest.mark.parametrize("name", [*FIXED, *TRAINED, *DYNAMIC])
def test_members_that_rule_each_other_out_leave_some_support(name):
    combiner = fitted(name, random_tuning(0))
    assert combiner.support(opinions_of(np.eye(4)[:3, None])).max() > 0


@pytest.mark.parametrize("name", [*TRAINED, *DYNAMIC])
def test_a_member_that_tuning_never_saw_can_decide_alone_or_abstain(name):
    data = random_tuning(0)
    probabilities = data.opinions.probabilities * np.array([1, 1, 0])[:, None, None]
    combiner = fitted(name, tuning_data(opinions_of(probabilities), data.truth))
    assert (combiner.support(data.opinions).argmax(axis=1) == data.truth).mean() > 0.7
    alone = opinions_of(data.opinions.probabilities - probabilities)
    assert (combiner.support(alone).max(axis=1) > 0).all()


@pytest.mark.parametrize("name", [*TRAINED, *DYNAMIC])
def test_a_class_that_tuning_lacks_can_still_win(name):
    data = random_tuning(0, samples=24)
    combiner = fitted(name, data.take(np.flatnonzero(data.truth != 2)))
    assert combiner.support(opinions_of(np.eye(4)[[[2]] * 3])).argmax() == 2


def test_weighted_vote_weights_by_log_odds():
    said = [[0] * 9 + [1], [0] * 6 + [1] * 4, [0] * 5 + [1] * 2 + [REJECTED] * 3]
    combiner = fitted("weighted-vote", tuning_data(opinions_saying(said, 2), [0] * 10))
    one, two, three = normalise(np.log([10 / 2, 7 / 5, 6 / 3]))
    support = combiner.support(opinions_saying([[0, 0], [1, 1], [1, REJECTED]], 2))
    np.testing.assert_allclose(support, [[one, two + three], [one, two]])


def test_least_squares_finds_the_constrained_minimum():
    data = random_tuning(1, members=6)
    errors = data.opinions.probabilities - np.eye(4)[data.truth]
    expected = minimize(
        lambda weights: (np.tensordot(weights, errors, axes=1) ** 2).mean(),
        np.full(6, 1 / 6),
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-14,
    ).x
    assert expected.min() < 1e-6 < np.sort(expected)[-2]
    found = fitted("least-squares", data).weights(data.opinions)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)


def test_decision_templates_are_nearest_centroids():
    data = random_tuning(0)
    centroids = NearestCentroid().fit(side_by_side(data), data.truth).centroids_
    expected = 1 - pairwise_distances(side_by_side(data), centroids) ** 2 / 6
    np.testing.assert_allclose(fitted("decision-templates", data).support(data.opinions), expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_stacking_matches_scikit_learn(classes):
    data = random_tuning(0, classes=classes)
    reference = LogisticRegression(C=2, tol=1e-8).fit(side_by_side(data), data.truth)
    support = fitted("stacking(cost=2)", data).support(data.opinions)
    np.testing.assert_allclose(support, reference.predict_proba(side_by_side(data)), atol=5e-3)


@pytest.mark.parametrize("seen", [[0, 1, 2], [0, 2]])
def test_dynamic_weights_come_from_the_nearest_neighbours(seen):
    data, new = random_tuning(0), random_tuning(1, samples=50)
    search = NearestNeighbors(n_neighbors=7).fit(side_by_side(data.select(seen)))
    near = search.kneighbors(side_by_side(new.select(seen)), return_distance=False)
    mask = np.isin(range(3), seen)[:, None]
    right = (data.opinions.probabilities.argmax(axis=2) == data.truth)[:, near].sum(axis=2) * mask
    opinions = opinions_of(new.opinions.probabilities * mask[:, :, None])
    weights = {name: fitted(f"{name}(neighbours=7)", data).weights(opinions) for name in DYNAMIC}
    np.testing.assert_allclose(weights["knora"], normalise(right, axis=0))
    np.testing.assert_allclose(weights["local-accuracy"], normalise(right == right.max(0), axis=0))


def test_dynamic_selection_caps_what_it_stores():
    assert fitted("knora(stored=50)", random_tuning(0)).probabilities_.shape == (3, 50, 4)
