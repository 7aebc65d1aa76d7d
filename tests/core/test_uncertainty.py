import numpy as np
import pytest
from scipy import stats

from polyfuse.core.uncertainty import Groups, _critical
from polyfuse.core.verification.detection import Costs, detect


def speakers_errors(rng, speakers, clips=40):
    """Each speaker has an error rate of their own, with a mean of 10%."""
    rates = np.repeat(rng.beta(0.5, 4.5, speakers), clips)
    return rng.random(len(rates)) < rates, Groups(np.repeat(np.arange(speakers), clips))


@pytest.mark.parametrize("wrong", [0, 3, 400, 800])
def test_independent_samples_get_wilsons_interval(wrong):
    found = Groups(np.arange(800)).share(np.arange(800) < wrong).percentages() / 100
    expected = stats.binomtest(wrong, 800).proportion_ci(method="wilson")
    assert found == pytest.approx([wrong / 800, *expected], abs=2e-4)


def test_many_speakers_get_the_interval_of_a_bootstrap_by_speaker():
    wrong, groups = speakers_errors(np.random.default_rng(0), 300)
    rates = wrong.reshape(300, -1).mean(axis=1)
    expected = stats.bootstrap([rates], np.mean, rng=0).confidence_interval
    assert groups.share(wrong).percentages()[1:] / 100 == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("speakers", [5, 30])
def test_intervals_hold_the_true_rate(speakers):
    rng = np.random.default_rng(0)
    draws = (speakers_errors(rng, speakers) for _ in range(2000))
    _, low, high = np.array([groups.share(wrong).percentages() for wrong, groups in draws]).T
    assert 0.91 < ((low < 10) & (high > 10)).mean() < 0.99


def test_very_many_groups_are_left_out_several_at_a_time():
    found = Groups(np.arange(50_000)).share(np.arange(50_000) < 5000)
    expected = stats.binomtest(5000, 50_000).proportion_ci(method="wilson")
    assert found.left_out.shape == (1000,)
    assert found.percentages()[1:] / 100 == pytest.approx(expected, abs=2e-4)


def test_overlapping_segments_count_as_the_audio_in_them():
    found = Groups(np.arange(30_000) // 100, overlap=100).share(np.zeros(30_000)).percentages()
    assert found[2] / 100 == pytest.approx(
        stats.binomtest(0, 300).proportion_ci(0.95, "wilson").high, rel=0.01
    )


def test_one_group_or_no_samples_say_nothing():
    alone, nothing = Groups(np.zeros(10)), np.zeros(10)
    assert alone.share(np.arange(10) < 7).percentages() == pytest.approx([70, 0, 100])
    assert np.isnan(Groups(np.arange(10)).share(nothing, nothing).percentages()).all()


def test_a_difference_has_the_interval_of_a_paired_t_test():
    rng = np.random.default_rng(1)
    (ours, groups), (theirs, _) = speakers_errors(rng, 12), speakers_errors(rng, 12)
    test = stats.ttest_rel(*(each.reshape(12, -1).mean(axis=1) for each in (ours, theirs)))
    found = groups.share(ours).minus(groups.share(theirs))
    assert found[1:] / 100 == pytest.approx(test.confidence_interval())


def test_a_gap_of_one_sample_in_each_of_two_groups_is_not_clear():
    groups = Groups(np.arange(20) % 2)
    assert groups.share(np.arange(20) < 2).minus(groups.share(np.zeros(20)))[1] < 0


def test_intervals_hold_the_true_equal_error_rate():
    rng, truth, held = np.random.default_rng(0), np.repeat(np.arange(30), 12), []
    is_target, groups = truth[:, None] == np.arange(30), Groups(truth)
    # Targets vary by 1.5 in all, and the others by 1.
    expected = 100 * stats.norm.sf(3 / 2.5)
    for _ in range(150):
        lift = 3 + rng.normal(0, np.sqrt(1.25), 30)[truth, None]
        scores = rng.normal(size=is_target.shape) + is_target * lift
        found = detect(scores.ravel(), is_target.ravel(), Costs())
        tally = found.tally(scores, is_target)
        misses, accepts = tally[0].sum() / tally[1].sum(), tally[2].sum() / tally[3].sum()
        assert found.weight * misses + (1 - found.weight) * accepts == pytest.approx(
            found.eer / 100
        )
        _, low, high = found.estimate(tally, groups).percentages()
        held.append(low < expected < high)
    assert 0.9 < np.mean(held) < 0.995


@pytest.mark.parametrize("groups", [2, 3, 5, 30, 1000])
def test_students_t_is_scipys(groups):
    assert _critical(groups) == pytest.approx(stats.t.ppf(0.975, groups - 1), rel=1e-6)
