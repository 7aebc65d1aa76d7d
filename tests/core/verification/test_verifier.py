import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from polyfuse.core import fit_log_odds
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.tuning import Trials, tune_verifier


def trials(seed, samples=3000, classes=20, offset=0):
    """Two members whose targets score 2 and 1 deviations higher, so the true LLR is known."""
    rng = np.random.default_rng(seed)
    truth = np.arange(samples) % classes
    gaps = np.array([2, 1])[:, None, None] * np.eye(classes)[truth]
    scores = rng.normal(gaps, 1) + rng.normal(0, 1, (samples, 1)) * offset
    return Trials(scores, truth, np.arange(samples) * 3 // samples)


def test_logistic_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    is_target = rng.random(2000) < 0.1
    inputs = rng.normal(is_target * np.array([[1], [3], [0]]), 1)
    reference = LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-9).fit(
        inputs.T, is_target
    )
    weights, bias = fit_log_odds(inputs, is_target, np.zeros((3, 3)))
    np.testing.assert_allclose(
        [*weights, bias], [*reference.coef_[0], *reference.intercept_], atol=1e-3
    )


def test_calibration_recovers_the_true_llr_at_any_scale():
    data = trials(0)
    scores = data.scores.reshape(2, -1)
    raw = scores * [[1e4], [-1e-3]] + 50
    llrs = Calibration.fit(raw, data.is_target.ravel()).llrs(raw)
    assert np.abs(llrs - (2 * scores[0] - 2 + scores[1] - 0.5)).mean() < 0.08


def test_scores_that_never_overlap_get_modest_llrs():
    scores = np.array([[1.0, 1.1, 1.2, -1, -1.1, -1.2]])
    llrs = Calibration.fit(scores, scores[0] > 0).llrs(scores)
    assert (llrs * np.sign(scores[0]) > 1).all()
    assert np.abs(llrs).max() < 6


@pytest.mark.parametrize("method", ["none", "best-other", "t-norm", "z-norm", "s-norm", "cohort"])
def test_stated_rates_hold_for_new_strangers(method):
    known = trials(0)
    verifier = tune_verifier(known, known.as_strangers(), [method]).verifier
    llrs = verifier.llrs(np.random.default_rng(1).normal(size=(2, 5000, 20)))
    for percent in (1, 10):
        assert 0.5 < 100 * (llrs > verifier.claim_threshold(percent)).mean() / percent < 1.2
    assert 2 < 100 * (llrs.max(axis=1) > verifier.stranger_threshold(5, 20)).mean() < 6


def test_the_stranger_threshold_rises_with_the_number_of_speakers():
    known = trials(0)
    verifier = tune_verifier(known, known.as_strangers(), ["none"]).verifier
    tops = verifier.llrs(np.random.default_rng(1).normal(size=(2, 4000, 100))).max(axis=1)
    assert 2 < 100 * (tops > verifier.stranger_threshold(5, 100)).mean() < 7


def test_the_normalisation_that_the_scores_need_is_chosen():
    for offset, expected in ((0, "none"), (5, "t-norm")):
        known = trials(0, offset=offset)
        tuned = tune_verifier(known, known.as_strangers(), ["none", "t-norm"])
        assert tuned.verifier.normaliser.method == expected


def test_a_few_samples_under_the_wrong_name_hardly_move_the_thresholds():
    def named(known):
        verifier = tune_verifier(known, known.as_strangers(), ["none"]).verifier
        return (
            verifier.llrs(later.scores)[later.is_target] > verifier.stranger_threshold(5, 3)
        ).mean()

    def clear(seed, gap):
        truth, rng = np.arange(90) % 3, np.random.default_rng(seed)
        scores = rng.normal(size=(2, 90, 3)) + gap * np.eye(3)[truth]
        return Trials(scores, truth, np.arange(90) // 30)

    known, later = clear(0, gap=8), clear(1, gap=5)
    wrong = Trials(known.scores, np.append([1, 2, 0, 1, 2], known.truth[5:]), known.folds)
    assert named(wrong) > 0.9 * named(known) > 0.85
