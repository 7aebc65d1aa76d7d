import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyfuse.core import Frames, TrainingData
from polyfuse.core.frames import runs_of
from polyfuse.core.fusion import NO_FOLD
from polyfuse.scoring.segments import frames_between, slide


@given(st.lists(st.sampled_from([0, 1, 7, 512, 1300]), min_size=1, max_size=6).filter(any))
def test_means_of_separate_samples(counts):
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=(count, 2)) for count in counts]
    expected = [(s**2).mean(axis=0) if len(s) else [np.nan] * 2 for s in samples]
    np.testing.assert_allclose(Frames.stack(samples).means(np.square), expected, rtol=1e-5)


def test_sliding_segments_score_each_frame_once():
    values, scored = np.random.default_rng(0).normal(size=(1500, 2)), []
    frames = Frames(values, np.arange(1401), np.arange(1401) + 100)
    means = frames.means(lambda block: scored.append(len(block)) or block)
    np.testing.assert_allclose(means, [segment.mean(axis=0) for segment in frames], atol=1e-12)
    assert sum(scored) == 1500
    np.testing.assert_allclose(
        np.vstack([frames.take(r).means() for r in runs_of(frames.starts, 400)]), means
    )


def test_the_papers_count_of_segments():
    assert len(slide(np.array([213] * 10 + [214] * 10), 100, folds=2).first) == 2290


def test_folds_share_no_frame_and_segments_no_class():
    sliding = slide(np.array([250, 0, 330]), 100, folds=2)
    covered = [
        {
            f
            for a, b in zip(sliding.first[held], sliding.last[held], strict=True)
            for f in range(a, b + 1)
        }
        for held in (sliding.folds == 0, sliding.folds == 1)
    ]
    assert not covered[0] & covered[1]
    assert (sliding.folds == NO_FOLD).sum() == 2 * 99
    assert ((sliding.first < 250) == (sliding.last < 250)).all()


@pytest.mark.parametrize(("folds", "length"), [(1, 60), (2, 30)])
def test_a_short_class_still_fills_every_fold(folds, length):
    sliding = slide(np.array([60]), 100, folds)
    assert set(sliding.last - sliding.first + 1) == {length}
    assert set(sliding.folds) >= set(range(folds))


def test_segments_line_up_by_time():
    times = np.arange(10) / 10
    frames = frames_between(times[:, None], times, np.array([0.15, 0.51]), np.array([0.4, 0.59]))
    assert [segment[:, 0].tolist() for segment in frames] == [[0.2, 0.3, 0.4], []]


def test_the_cap_subsamples_only_large_classes():
    samples = [np.full((count, 1), at) for at, count in enumerate([900, 0, 300, 50])]
    data = TrainingData(Frames.stack(samples), np.array([0, 0, 0, 1]), ("a", "b")).capped(200)
    assert [len(values) for values in data.by_class()] == [200, 50]
    assert [set(sample[:, 0]) for sample in data.frames] == [{0}, {2}, {3}]
