import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.bayes_error_rate import default_error_rate, fast_Bayes_error_rate
from llreval.cllr import cllr
from llreval.pav_rocch import PAV, ROCCH

from polyfuse import UsageError
from polyfuse.core.verification.detection import Costs, detect


@given(
    seed=st.integers(0, 999),
    decimals=st.sampled_from([0, 1, 9]),
    gap=st.sampled_from([-1, 0.5, 3, 30]),
    costs=st.sampled_from([Costs(), Costs(0.3), Costs(0.01, 10, 1), Costs(0.9, 1, 2)]),
)
def test_every_figure_agrees_with_llreval(seed, decimals, gap, costs):
    rng = np.random.default_rng(seed)
    is_target = rng.permutation(500) < 60
    scores = (3 * rng.normal(is_target * gap, 1)).round(decimals)  # Rounding makes ties.
    found, hull = detect(scores, is_target, costs), ROCCH(PAV(scores, is_target.astype(int)))
    log_odds = np.log([costs.odds])
    floor = default_error_rate(log_odds)[0]
    assert found.eer == pytest.approx(100 * hull.EER(), abs=1e-3)
    assert found.min_dcf == pytest.approx(hull.Bayes_error_rate(log_odds)[0] / floor)
    assert found.dcf == pytest.approx(
        fast_Bayes_error_rate(scores, is_target * 1, log_odds)[0] / floor
    )
    assert found.cllr == pytest.approx(cllr(scores[is_target], scores[~is_target]))


def test_scores_that_say_nothing():
    found = detect(np.zeros(10), np.arange(10) < 3, Costs())
    assert (found.eer, found.min_dcf, found.dcf, found.cllr) == pytest.approx((50, 1, 1, 1))


@pytest.mark.parametrize("costs", [(0,), (1,), (float("nan"),), (0.1, 0), (0.1, 1, float("inf"))])
def test_senseless_costs_are_refused(costs):
    with pytest.raises(UsageError):
        Costs(*costs)
