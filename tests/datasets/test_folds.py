from pathlib import Path

import numpy as np

from polyfuse.datasets.checks import first_shared
from polyfuse.datasets.folds import cut_to_split, session_folds
from polyfuse.datasets.samples import Dataset, Sample


def sample(label, session, digest, start=0, end=9):
    return Sample(Path(digest), label, session, start, end, digest=digest)


def lengths(dataset):
    return np.array([each.end - each.start for each in dataset.samples])


def split(samples):
    dataset = Dataset("", tuple(samples))
    bounds = np.array([(each.start, each.end) for each in samples])
    dataset = cut_to_split(dataset, lengths(dataset), bounds, 3)
    return dataset, session_folds(dataset, lengths(dataset), 3)


def test_each_class_is_split_in_the_best_way_it_allows():
    samples = [sample("a", session, f"a{n}") for n, session in enumerate("xxyy")]
    dataset, folds = split(
        [*samples, *(sample("b", "x", f"b{n}") for n in range(6)), sample("c", "x", "c")]
    )
    assert folds.numbers.tolist() == [0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 0, 1]
    assert [(s.start, s.end) for s in dataset.samples[-3:]] == [(0, 3), (3, 6), (6, 9)]
    assert folds.ways == {"session": 1, "recording": 1, "stretches of time": 1}


def test_a_scrap_beside_a_long_recording_is_not_left_to_train_alone():
    dataset, folds = split([sample("a", "x", "long", end=45), sample("a", "y", "scrap", end=1.5)])
    assert folds.ways == {"stretches of time": 1}
    assert np.bincount(folds.numbers, lengths(dataset)).max() <= 30


def test_only_stretches_that_overlap_are_shared():
    whole, early, late = (sample("a", "", "d", *at) for at in [(0, None), (0, 5), (5, 9)])
    assert first_shared([early], [late]) is None
    assert first_shared([late], [early, whole]) == (late, whole)
