from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.helpers import build, opinions_of, random_tuning, tuning_data

AS_PRINTED = "gated-pool(shrinkage=0,dimensions=none,early-stop=false,steps={})"


def literal_em(x, p, truth, steps):
    """Eq. 10-21 as loops. x[i][t] is feature i of sample t, and p[j][t] member j's output."""
    features, members, samples = range(len(x)), range(len(p)), range(len(truth))
    beta = np.full(len(x), 1 / len(x))
    alpha = np.full((len(x), len(p), len(truth)), 1 / len(p))
    for _ in range(steps):
        h = np.zeros_like(alpha)
        for i, j, t in product(features, members, samples):
            h[i, j, t] = p[j][t][truth[t]] * alpha[i, j, t] * beta[i]
        for t in samples:
            h[:, :, t] /= h[:, :, t].sum()  # Eq. 10
        for i, j in product(features, members):
            mean = sum(h[i, j, t] * x[i][t] for t in samples) / h[i, j].sum()  # Eq. 18
            scatter = sum(h[i, j, t] * np.outer(x[i][t] - mean, x[i][t] - mean) for t in samples)
            gaussian = multivariate_normal(mean, scatter / h[i, j].sum())  # Eq. 19
            alpha[i, j] = h[i, j].sum() / len(truth) * gaussian.pdf(x[i])  # Eq. 20
        for i in features:
            beta[i] = h[i].sum() / len(truth)  # Eq. 11 and 17
            alpha[i] /= alpha[i].sum(axis=0)  # Eq. 21
    pairs = list(product(features, members))
    return [sum(beta[i] * alpha[i, j, t] * p[j][t] for i, j in pairs) for t in samples]  # Eq. 7


@pytest.mark.parametrize(("members", "steps"), [(1, 2), (3, 1), (4, 6)])
def test_it_matches_a_literal_loop_over_the_equations(members, steps):
    data = random_tuning(seed=1, members=members, samples=120)
    opinions = data.opinions
    opinions.summaries["f0"][:] = opinions.summaries["f0"] @ [[30, 1, 0], [0, 1, 2], [5, 0, 1]] + 7
    expected = literal_em(
        list(opinions.summaries.values()), opinions.probabilities, data.truth, steps
    )
    pool = build("combiner", AS_PRINTED.format(steps)).fit(data)
    np.testing.assert_allclose(pool.support(opinions), expected, atol=1e-4)


def planted(seed, samples=3000):
    """Member j is right only where feature j is far from its usual place, else sure and wrong."""
    rng = np.random.default_rng(seed)
    truth, expert = rng.integers(4, size=samples), rng.integers(3, size=samples)
    is_expert = expert == np.arange(3)[:, None]
    said = np.where(is_expert, truth, (truth + rng.integers(1, 4, (3, samples))) % 4)
    probabilities = 0.9 * np.eye(4)[said] + 0.1 * rng.dirichlet(np.ones(4), said.shape)
    summaries = {
        f"f{j}": rng.normal(size=(samples, 2)) + 6 * is_expert[j, :, None] for j in range(3)
    }
    return tuning_data(opinions_of(probabilities, None, summaries, list(summaries)), truth)


@pytest.mark.parametrize("text", ["gated-pool", AS_PRINTED.format(20)])
def test_it_learns_who_is_right_where_and_the_mean_cannot(text):
    new = planted(seed=2)

    def accuracy(name):
        support = build("combiner", name).fit(planted(seed=1)).support(new.opinions)
        return (support.argmax(axis=1) == new.truth).mean()

    assert accuracy(text) > 0.95
    assert accuracy("mean") < 0.4


def test_it_stays_the_mean_when_gates_only_memorise_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(12), 60)
    truth = groups % 4
    said = np.where(groups % 2 == np.arange(2)[:, None], truth, (truth + 1) % 4)
    probabilities = 0.8 * np.eye(4)[said] + 0.2 * rng.dirichlet(np.ones(4), said.shape)
    summaries = {"f": rng.normal(size=(12, 20))[groups] + rng.normal(0, 0.1, (720, 20))}
    opinions = opinions_of(probabilities, summaries=summaries)
    by_group = build("combiner", "gated-pool").fit(tuning_data(opinions, truth, groups))
    np.testing.assert_allclose(by_group.support(opinions), opinions.mean_probabilities(), atol=1e-9)
    assert build("combiner", "gated-pool").fit(tuning_data(opinions, truth)).steps_ > 0


@pytest.mark.parametrize("text", ["gated-pool", AS_PRINTED.format(20)])
@pytest.mark.parametrize("make", [np.ones, lambda shape: np.arange(800.0).reshape(shape) ** 0.5])
def test_constant_or_too_wide_summaries_are_safe(text, make):
    data = random_tuning(seed=0, members=2, samples=8)
    data.opinions.summaries["f0"] = make((8, 100))
    support = build("combiner", text).fit(data).support(data.opinions)
    np.testing.assert_allclose(support.sum(axis=1), 1)
