"""What every built-in combiner does at its default settings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse.core import REJECTED
from polyfuse.core.fusion import Fusion, tune_fusion
from polyfuse.core.parts import find_part
from polyfuse.core.thresholds import Goal
from polyfuse.storage.model_format import describe_fit, restore_fit
from tests.helpers import REGISTRY, random_tuning

pytestmark = pytest.mark.parametrize("name", sorted(REGISTRY.names("combiner")))
few = settings(max_examples=5)
SEEDS = st.integers(0, 10**6)


def decisions(name, data):
    part = find_part(REGISTRY, "combiner", name)
    fusion, outcome = tune_fusion(part, (), data, np.arange(len(data.truth)) % 2, Goal())
    return fusion.winners(data.opinions).labels(
        outcome.threshold - 1e-6 * (not fusion.combiner.strict)
    )


@few
@given(seed=SEEDS, order=st.permutations(range(4)))
def test_renaming_classes_changes_no_decision(name, seed, order):
    data = random_tuning(seed, missing=0.1)
    renamed = np.append(np.argsort(order), REJECTED)
    opinions = replace(
        data.opinions,
        scores=data.opinions.scores[:, :, order],
        probabilities=data.opinions.probabilities[:, :, order],
        labels=renamed[data.opinions.labels],
    )
    after = decisions(name, replace(data, opinions=opinions, truth=renamed[data.truth]))
    assert after.tolist() == renamed[decisions(name, data)].tolist()


@few
@given(seed=SEEDS, order=st.permutations(range(4)))
def test_reordering_members_changes_no_decision(name, seed, order):
    data = random_tuning(seed, members=4, missing=0.1)
    assert decisions(name, data.select(order)).tolist() == decisions(name, data).tolist()


@pytest.mark.parametrize("members", [1, 2, 9])
def test_any_number_of_members_beats_chance_and_survives_saving(name, members):
    data, part = random_tuning(0, members, missing=0.2), find_part(REGISTRY, "combiner", name)
    fusion = Fusion.fit(part, data)
    winners, unseen = fusion.winners(data.opinions), ~data.opinions.seen.any(axis=0)
    assert (winners.best == data.truth)[~unseen].mean() > 0.6
    assert (winners.labels(0)[unseen] == REJECTED).all()
    loaded = Fusion(part, restore_fit(part, describe_fit(part, fusion.combiner)))
    np.testing.assert_array_equal(loaded.support(data.opinions), fusion.support(data.opinions))


def test_support_does_not_depend_on_the_batch(name):
    data = random_tuning(0, samples=40, missing=0.2)
    fusion = Fusion.fit(find_part(REGISTRY, "combiner", name), data)
    alone = [fusion.support(data.opinions.take(np.array([t])))[0] for t in range(40)]
    np.testing.assert_allclose(fusion.support(data.opinions), alone, atol=1e-5)
