import numpy as np
import pytest

from polyfuse.core import REJECTED
from tests.helpers import build, opinions_of, opinions_saying, tuning_data

# Three members on three samples of class 0: none is right, one is, and two are.
CASES = opinions_of(
    [
        [[0.1, 0.8, 0.1], [0.0, 0.1, 0.9], [0.5, 0.45, 0.05]],
        [[0.2, 0.3, 0.5], [0.4, 0.3, 0.3], [0.45, 0.3, 0.25]],
        [[0.3, 0.6, 0.1], [0.1, 0.8, 0.1], [0.0, 1.0, 0.0]],
    ]
)


def test_the_three_target_cases():
    targets = build("combiner", "switch").desired_outputs(tuning_data(CASES, [0, 0, 0]))
    # In Case 3 the margin decides (0.15 against 0.05), not the top probability.
    assert targets.T.tolist() == [[0, 0, 0], [0, 1, 0], [0, 1, 0]]


def test_the_original_switch_picks_any_correct_member():
    data = tuning_data(CASES.take(np.tile([0, 1, 2], 200)), [0] * 600)
    targets = build("combiner", "switch(targets=any-correct)").desired_outputs(data)
    assert set(targets.sum(axis=0)[2::3]) == {1}
    shares = targets.T.reshape(200, 3, 3).mean(axis=0)
    np.testing.assert_allclose(shares, [[0, 0, 0], [0, 1, 0], [0.5, 0.5, 0]], atol=0.1)


@pytest.mark.parametrize("coding", ["agreement", "class-numbers"])
def test_it_learns_whom_to_believe_and_passes_only_that_answer(coding):
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=600)
    opinions = opinions_saying([rng.integers(5, size=600), truth, rng.integers(5, size=600)], 5)
    switch = build("combiner", f"switch(coding={coding})").fit(tuning_data(opinions, truth))
    support = switch.support(opinions)
    assert (support.argmax(axis=1) == truth).all()
    assert ((support > 0).sum(axis=1) == 1).all()
    assert not switch.support(opinions_saying([[REJECTED]] * 3, 5)).any()


def test_every_output_is_low_where_no_member_is_right():
    truth = np.arange(400) % 4
    lost = np.arange(400) >= 200
    opinions = opinions_saying([(truth + lost) % 4, (truth + 2 * lost) % 4], 4)
    top = (
        build("combiner", "switch").fit(tuning_data(opinions, truth)).support(opinions).max(axis=1)
    )
    assert top[lost].max() < 0.1
    assert top[~lost].min() > 0.9
