from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyfuse.core import REJECTED
from polyfuse.core.decision import Winners
from tests.helpers import build, opinions_of, opinions_saying, tuning_data

R = REJECTED

# Four samples of each of two classes. The members' confusions (Eq. 26) are
#   [[3, 1, 0],    [[2, 0, 2],
#    [1, 2, 1]]     [1, 3, 0]]
TUNING = tuning_data(
    opinions_saying([[0, 0, 0, 1, 0, 1, 1, R], [0, 0, R, R, 0, 1, 1, 1]], classes=2),
    truth=[0, 0, 0, 0, 1, 1, 1, 1],
)


def test_bayes_as_printed_by_worked_example():
    bayes = build("combiner", "bayes(smoothing=0,balanced=false)").fit(TUNING)
    support = bayes.support(opinions_saying([[0, 1, 0, R], [0, 0, 1, R]], classes=2))
    # (3/4 * 2/3, 1/4 * 1/3); (1/3 * 2/3, 2/3 * 1/3); a zero count vetoes; both are vetoed.
    np.testing.assert_allclose(support, [[6 / 7, 1 / 7], [1 / 2, 1 / 2], [0, 1], [0, 0]])


def test_smoothed_bayes_by_worked_example():
    support = build("combiner", "bayes").fit(TUNING).support(opinions_saying([[0], [1]], 2))
    # Overall, with one added to each count: right 6/11 for both, wrong 3/11 and 2/11.
    joint = np.array([(3 / 4 + 6 / 11) * (0 + 2 / 11), (1 / 4 + 3 / 11) * (3 / 4 + 6 / 11)])
    np.testing.assert_allclose(support[0], joint / joint.sum())


def test_bayes_takes_the_tuning_counts_for_priors_only_when_asked():
    data = tuning_data(opinions_saying([[0, 0, 0, 1, 1, 1, 0, 1]], 2), truth=[0] * 6 + [1] * 2)
    for balanced, expected in (("true", 0.5), ("false", 0.75)):
        bayes = build("combiner", f"bayes(smoothing=0,balanced={balanced})").fit(data)
        assert bayes.support(opinions_saying([[0]], 2))[0, 0] == pytest.approx(expected)


def test_voting_needs_more_than_the_threshold():
    vote = build("combiner", "vote")
    opinions = opinions_saying([[0, 0, 0, R], [0, 0, 1, R], [0, 1, 2, R], [1, R, 2, R]], 3)
    support = vote.support(opinions)
    assert support.tolist() == [[3, 1, 0], [2, 1, 0], [1, 1, 2], [0, 0, 0]]
    winners = Winners.of(support, opinions, vote.strict)
    assert winners.labels(2).tolist() == [0, R, R, R]
    assert winners.labels(0).tolist() == [0, 0, 2, R]


@pytest.mark.parametrize(("members", "expected"), [(1, [0]), (3, [1, 2]), (4, [2, 3])])
def test_voting_tries_only_majorities(members, expected):
    assert build("combiner", "vote").thresholds(np.ones(1), members).tolist() == expected


def test_mean_leaves_out_members_that_missed_the_sample():
    opinions = opinions_of([[[0.2, 0.8], [0.2, 0.8]], [[0.6, 0.4], [0, 0]]])
    np.testing.assert_allclose(
        build("combiner", "mean").support(opinions), [[0.4, 0.6], [0.2, 0.8]]
    )


def power_set_support(rates, labels, classes):
    """Dempster's rule, one member at a time, over every subset of the classes."""
    everything = frozenset(range(classes))
    masses = {everything: 1.0}
    for (right, wrong, unsure), label in zip(rates, labels, strict=True):
        if label == REJECTED:
            continue
        evidence = [({label}, right), (everything - {label}, wrong), (everything, unsure)]
        combined = defaultdict(float)
        for subset, mass in masses.items():
            for other, other_mass in evidence:
                combined[subset & other] += mass * other_mass
        masses = {subset: mass for subset, mass in combined.items() if subset}
    total = sum(masses.values())

    def belief(claim):
        return sum(mass for subset, mass in masses.items() if subset <= claim) / (total or 1)

    return [belief({k}) - belief(everything - {k}) for k in range(classes)]


COUNTS = st.tuples(*[st.sampled_from([0, 0, 1, 2, 30])] * 3).filter(any)


@given(st.integers(2, 6), st.lists(COUNTS, min_size=1, max_size=6), st.integers(0, 99))
def test_dempster_shafer_matches_the_power_set(classes, counts, seed):
    combiner = build("combiner", "dempster-shafer")
    combiner.rates_ = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    labels = np.random.default_rng(seed).integers(-1, classes, (len(counts), 20))
    expected = [power_set_support(combiner.rates_, said, classes) for said in labels.T.tolist()]
    support = combiner.support(opinions_saying(labels, classes))
    np.testing.assert_allclose(support, expected, atol=1e-9)


def test_dempster_shafer_learns_the_three_rates():
    combiner = build("combiner", "dempster-shafer").fit(TUNING)
    np.testing.assert_allclose(combiner.rates_ * 8, [[5, 2, 1], [5, 1, 2]])


def test_total_conflict_supports_no_class():
    flawless = tuning_data(opinions_saying([[0, 1], [0, 1]], 3), truth=[0, 1])
    combiner = build("combiner", "dempster-shafer").fit(flawless)
    support = combiner.support(opinions_saying([[0, 0], [1, 0]], 3))
    assert support.tolist() == [[0, 0, 0], [1, -1, -1]]
