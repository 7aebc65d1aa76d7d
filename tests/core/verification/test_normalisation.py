from itertools import product

import numpy as np
import pytest

from polyfuse.core.verification.normalisation import LEAST_CLASSES, Normaliser

CLASSES = 8
TRUTH = np.arange(40) % CLASSES
TUNING = np.random.default_rng(0).normal(size=(2, 40, CLASSES))


def standardised(score, cohort):
    return (score - np.mean(cohort)) / np.std(cohort)


def better_half(cohort):
    return sorted(cohort)[len(cohort) // 2 :]


def by_definition(method, member, row, k):
    others = [row[c] for c in range(CLASSES) if c != k and not np.isnan(row[c])]
    impostors = TUNING[member, k != TRUTH, k]
    likeness = TUNING[member, k == TRUTH].mean(axis=0)
    closest = max((c for c in range(CLASSES) if c != k), key=lambda c: likeness[c])
    by_both = [standardised(row[k], better_half(cohort)) for cohort in (others, impostors)]
    return {
        "none": row[k],
        "cohort": row[k] - row[closest],
        "best-other": row[k] - max(others),
        "z-norm": standardised(row[k], impostors),
        "t-norm": standardised(row[k], others),
        "s-norm": np.mean(by_both),
    }[method]


@pytest.mark.parametrize("method", LEAST_CLASSES)
def test_each_matches_its_definition_even_with_classes_absent(method):
    scores = np.random.default_rng(1).normal(1000, 1, (2, 5, CLASSES))
    scores[:, 1, 2] = scores[:, 2, :2] = np.nan
    cells = product(range(2), range(5), range(CLASSES))
    expected = [by_definition(method, j, scores[j, t], k) for j, t, k in cells]
    found = Normaliser.fit(method, TUNING, TRUTH).apply(scores)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-9)


def test_classes_enrolled_on_the_spot_are_in_nobodys_cohort():
    scores, normaliser = TUNING[:1, :1], Normaliser("t-norm")
    found = normaliser.apply(scores, enrolled=5)[0, 0]
    np.testing.assert_allclose(found[:5], normaliser.apply(scores[:, :, :5])[0, 0])
    best_four = np.sort(scores[0, 0, :5])[1:]  # As many as an enrolled class has for its cohort.
    np.testing.assert_allclose(found[5:], standardised(scores[0, 0, 5:], best_four))
