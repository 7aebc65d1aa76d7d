import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from polyfuse.core.fusion import out_of_fold
from polyfuse.core.parts import find_part
from polyfuse.training.search.choice import choose, predict, without_each_fold
from polyfuse.training.search.strategy import advance
from polyfuse.training.search.systems import ERRORS, LOSS, SearchData, System, overlaps
from tests.helpers import REGISTRY, opinions_of, tuning_data


def search_data(logits, truth, combiners=("mean",), groups=None):
    shares = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    data = tuning_data(opinions_of(shares), truth, groups)
    return SearchData(
        data, data.groups, [find_part(REGISTRY, "combiner", name) for name in combiners]
    )


def families(seed, members=11, samples=300, combiners=("mean",)):
    """Members of unequal skill, in three families that share their mistakes."""
    rng = np.random.default_rng(seed)
    truth, shared = rng.integers(0, 4, samples), rng.normal(size=(3, samples, 4))
    noise = shared[np.arange(members) % 3] + rng.normal(0, 0.7, (members, samples, 4))
    return search_data(
        noise + rng.uniform(0, 1.6, (members, 1, 1)) * np.eye(4)[truth], truth, combiners
    )


def tried_in(search, most=None):
    return advance(search, most or len(search.members), {}, math.inf).tried


def test_the_overlap_is_one_less_the_area_under_the_roc_curve():
    own, rival = np.random.default_rng(0).integers([[3], [0]], 9, (2, 200))
    area = roc_auc_score(np.arange(400) < 200, np.append(own, rival))
    assert overlaps(own, rival).mean() == pytest.approx(1 - area)


def test_errors_are_those_of_the_mean_of_the_probabilities():
    search = families(0)
    best = search.data.opinions.probabilities[[1, 4, 5]].mean(axis=0).argmax(axis=1)
    assert search.measure(System(0, (1, 4, 5)))[ERRORS].sum() == (best != search.data.truth).sum()


@pytest.mark.parametrize("seed", range(2))
def test_the_beam_comes_close_to_trying_every_set(seed):
    search = families(seed)
    sets = (each for size in range(1, 12) for each in combinations(range(11), size))
    least = min(search.measure(System(0, each))[LOSS].sum() for each in sets)
    tried = tried_in(search)
    assert len(tried) < 2047 / 5
    assert tried[choose(search, tried)][LOSS].sum() - least <= 2


def test_few_sets_are_all_tried_up_to_the_largest_size():
    tried = tried_in(families(0, members=6, combiners=["mean", "median"]), most=3)
    assert len(tried) == 6 + 2 * (15 + 20)
    assert max(len(system.members) for system in tried_in(families(0), most=4)) == 4


def test_copies_and_noise_are_left_out_and_the_simplest_combiner_is_kept():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 600)
    first, second = rng.normal(size=(2, 600, 4)) + 2 * np.eye(4)[truth]
    logits = np.array([first, second, first, second, rng.normal(0, 0.01, (600, 4))])
    search = search_data(logits, truth, ["mean", "least-squares"])
    assert choose(search, tried_in(search)) == System(0, (0, 1))


def test_a_combiner_that_is_clearly_better_wins():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 600)
    logits = rng.normal(size=(3, 600, 4)) + 2 * np.eye(4)[(truth + 1) % 4]
    search = search_data(logits, truth, ["mean", "decision-templates"])
    assert choose(search, tried_in(search)) == System(1, (0, 1, 2))


def test_a_session_cannot_be_learnt_by_heart():
    truth = np.repeat(np.arange(6), 30)
    logits = np.random.default_rng(0).normal(0, 3, (2, 6, 6))[:, truth]
    search = search_data(logits, truth, ["mean", "decision-templates"], groups=truth)
    by_heart = out_of_fold(search.combiners[1], search.data, np.arange(len(truth)) % 3)
    assert (by_heart.best == truth).all()
    assert search.measure(System(1, (0, 1)))[ERRORS].sum() >= len(truth) / 2


def test_a_search_that_runs_out_of_time_resumes_to_the_same_end():
    search = families(1, combiners=["mean", "vote", "logistic"])
    whole, start = tried_in(search), advance(search, 11, {}, seconds=0)
    assert (start.finished, len(start.tried)) == (False, 11)
    half = dict(list(whole.items())[: len(whole) // 2])
    assert list(advance(search, 11, half, seconds=0).tried) == list(half)
    assert list(advance(search, 11, half, math.inf).tried) == list(whole)


def test_with_shuffled_labels_the_prediction_is_at_chance_though_the_winner_is_not():
    predicted, flattered = [], []
    for seed in range(6):
        search = families(seed, members=7, samples=120)
        truth = np.random.default_rng(seed).permutation(search.data.truth)
        search = replace(search, data=replace(search.data, truth=truth))
        choices = [choose(part, tried_in(part)) for part in without_each_fold(search)]
        predicted.append((predict(search, choices, search.data).best != truth).mean())
        tried = tried_in(search)
        flattered.append(tried[choose(search, tried)][ERRORS].sum() / 120)
    assert np.mean(predicted) == pytest.approx(0.75, abs=0.03)
    assert np.mean(flattered) < 0.72


def test_a_folds_labels_take_no_part_in_deciding_it():
    search = families(2, members=4, combiners=["logistic"])
    held = search.folds == 0
    changed = replace(search, data=replace(search.data, truth=np.where(held, 0, search.data.truth)))
    first, second = (
        predict(each, [choose(part, tried_in(part)) for part in without_each_fold(each)], each.data)
        for each in (search, changed)
    )
    np.testing.assert_array_equal(first.top[held], second.top[held])
    assert (first.top[~held] != second.top[~held]).any()
