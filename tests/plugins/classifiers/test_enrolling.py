from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm

from polyfuse.core import Frames
from polyfuse.core.members import Member
from polyfuse.core.parts import find_pair
from polyfuse.plugins.classifiers.gmm_ubm import _inverse
from tests.helpers import REGISTRY, build, training_data

RNG = np.random.default_rng(0)
VOICES = [RNG.normal(RNG.normal(size=4), 1, (300, 4)).astype("f") for _ in range(7)]
BACKGROUND, SAMPLES = training_data(VOICES[3:]), Frames.stack([voice[:50] for voice in VOICES[:3]])


def trained(classifier, voices):
    data = replace(training_data(voices), background=BACKGROUND)
    return Member.train(find_pair(REGISTRY, f"{classifier}:lpc"), data)


def test_the_contrast_among_many_classes_inverts_their_cosines():
    units = np.random.default_rng(1).normal(1, 1, size=(301, 40)) / 9
    matrix = units @ units.T + 0.5 * np.eye(len(units))
    np.testing.assert_allclose(_inverse(matrix), np.linalg.inv(matrix), atol=1e-10)


@pytest.mark.parametrize(
    "name",
    ["gmm-ubm(components=8,contrast=false)", "cosine", "svm-bagging(machines=2,scoring=distance)"],
)
def test_enrolling_equals_training_and_forgetting_undoes_it(name):
    two, three = trained(name, VOICES[:2]), trained(name, VOICES[:3])
    np.testing.assert_allclose(
        two.enrolled({"c2": VOICES[2]}).scores(SAMPLES), three.scores(SAMPLES), atol=1e-5
    )
    np.testing.assert_allclose(
        three.without("c1").scores(SAMPLES), three.scores(SAMPLES)[:, [0, 2]], atol=1e-5
    )
    assert two.scores(SAMPLES).shape == (3, 2)


@pytest.mark.parametrize("name", ["gmm-ubm(components=8)", "cosine"])
def test_more_speech_adds_to_what_was_known(name):
    extended = trained(name, [VOICES[0][:100], VOICES[1]]).enrolled({"c0": VOICES[0][100:]})
    np.testing.assert_allclose(
        extended.scores(SAMPLES), trained(name, VOICES[:2]).scores(SAMPLES), atol=1e-5
    )


def test_likelihood_scoring_is_map_adaptation_with_the_backgrounds_alignment():
    ubm = trained(
        "gmm-ubm(components=3,scoring=likelihood,channel=0,relevance=16)", VOICES[:2]
    ).classifier
    weights, means, variances = ubm.background_

    def densities(values, centres):
        scaled = (values - ubm.centre_) / ubm.scale_
        return scaled, np.log(weights) + norm.logpdf(scaled[:, None], centres, variances**0.5).sum(
            2
        )

    def shares(logs):
        return np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)

    own, logs = densities(VOICES[1], means)
    counts = shares(logs).sum(axis=0)[:, None]
    adapted = (shares(logs).T @ own + 16 * means) / (counts + 16)
    before, after = densities(VOICES[0], means)[1], densities(VOICES[0], adapted)[1]
    expected = (shares(before) * (after - before)).sum(axis=1).mean()
    assert ubm.score(Frames.stack([VOICES[0]]))[0, 1] == pytest.approx(expected, rel=1e-3)


def test_a_shift_that_all_components_share_is_put_down_to_the_channel():
    shifted = Frames.stack([VOICES[0] + 0.2])

    def change(channel):
        member = trained(f"gmm-ubm(components=8,channel={channel})", VOICES[:3])
        return np.abs(member.scores(shifted) - member.scores(Frames.stack(VOICES[:1]))).max()

    assert change(1) < change(0)


def test_a_guest_scores_as_if_enrolled_alone_and_sways_nobody():
    two = trained("gmm-ubm(components=8)", VOICES[:2])
    found = two.enrolled({"c2": VOICES[2], "twin": VOICES[2][:200]}, as_guests=True).scores(SAMPLES)
    np.testing.assert_allclose(found[:, :2], two.scores(SAMPLES), atol=1e-5)
    alone = two.enrolled({"c2": VOICES[2]}).scores(SAMPLES)
    np.testing.assert_allclose(found[:, 2], alone[:, 2], atol=1e-5)


def test_cosine_matches_scipy():
    units = [voice / np.linalg.norm(voice, axis=1, keepdims=True) for voice in VOICES[:3]]
    expected = 1 - cdist(VOICES[4][:5], [each.mean(axis=0) for each in units], "cosine")
    found = (
        build("classifier", "cosine")
        .fit(training_data(VOICES[:3]))
        .score(Frames.stack(VOICES[4][:5, None]))
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
