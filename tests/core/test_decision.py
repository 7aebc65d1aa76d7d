import numpy as np
import pytest

from polyfuse import UsageError
from polyfuse.core import REJECTED, Opinions
from polyfuse.core.decision import Winners, ranking
from polyfuse.core.fusion import NO_FOLD, Fusion, out_of_fold
from polyfuse.core.metrics import Rates, rates
from polyfuse.core.parts import find_part
from polyfuse.core.thresholds import Goal, candidate_thresholds
from tests.helpers import REGISTRY, opinions_saying, tuning_data

# Ten samples of class 0, from the least sure to the most.
WINNERS = Winners(np.array([1, 1, 0, 1, 0, 0, 0, 0, 0, 0]), np.arange(1, 11) / 10)
TRUTH = np.zeros(10, dtype=int)


def test_ties_go_by_probability_and_nothing_is_named_without_support():
    support = np.array([[2.0, 2, 1], [0, 0, 0], [0, 0, 0]])
    tiebreak = np.array([[0.2, 0.3, 0.5], [0.1, 0.2, 0.7], [0, 0, 0]])
    seen = np.array([[1, 1, 0]])
    opinions = Opinions(tuple("abc"), ("x",), tiebreak[None], tiebreak[None], seen, seen)
    winners = Winners.of(support, opinions)
    assert winners.best.tolist() == [1, 2, REJECTED]
    assert winners.labels(0).tolist() == [1, REJECTED, REJECTED]
    assert ranking(support, tiebreak)[0].tolist() == [1, 0, 2]


def test_rates_by_worked_example():
    assert rates(WINNERS, TRUTH, 0.3) == Rates(0.3, 70, 10, 20, 87.5)
    assert rates(WINNERS, TRUTH, 2) == Rates(2, 0, 0, 100, None)


@pytest.mark.parametrize(
    ("goal", "threshold"),
    [
        (Goal(), 0.3),
        (Goal(rejection_cost=0.1), 0.5),
        (Goal(rejection_cost=1), 0),
        (Goal(reliability=85), 0.3),
        (Goal(reliability=99), 0.5),
        (Goal(max_reject=10), 0.2),
    ],
)
def test_the_threshold_meets_the_goal(goal, threshold):
    many = Winners(WINNERS.best.repeat(500), WINNERS.top.repeat(500))
    assert goal.choose(many, TRUTH.repeat(500), np.arange(10) / 10) == threshold


def test_a_goal_out_of_reach_is_known_to_be():
    goal, truth = Goal(reliability=99), np.array([0] * 9 + [1])
    assert not goal.is_met(rates(WINNERS, truth, goal.choose(WINNERS, truth, np.zeros(1))), 10)
    flawless = rates(WINNERS, TRUTH, 0.5)
    assert not goal.is_met(flawless, samples=10)
    assert goal.is_met(flawless, samples=500)


@pytest.mark.parametrize("options", [{"reliability": 101}, {"reliability": 9, "max_reject": 9}])
def test_a_senseless_goal_is_refused(options):
    with pytest.raises(UsageError):
        Goal(**options)


def test_ten_thresholds_suit_the_scale_of_the_support():
    thresholds = candidate_thresholds(np.linspace(0.04, 0.08, 101))
    assert len(thresholds) == 10
    assert (thresholds[0], thresholds[-1]) == (0, pytest.approx(0.06))


def test_out_of_fold_output_does_not_flatter_a_combiner():
    rng = np.random.default_rng(0)
    data = tuning_data(opinions_saying(rng.integers(20, size=(4, 200)), 20), np.arange(200) % 20)
    part, folds = find_part(REGISTRY, "combiner", "bayes"), np.arange(200) // 90
    folds[folds == 2] = NO_FOLD
    assert (Fusion.fit(part, data).winners(data.opinions).best == data.truth).mean() > 0.4
    assert (out_of_fold(part, data, folds).best == data.truth[:180]).mean() < 0.12
