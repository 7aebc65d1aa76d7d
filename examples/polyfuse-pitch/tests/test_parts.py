import numpy as np
import pytest
from polyfuse_pitch.entropy import InverseEntropy
from polyfuse_pitch.histogram import Histogram
from polyfuse_pitch.pitch import Pitch

from polyfuse import testing
from polyfuse.audio import Waveform
from polyfuse.core import Frames, Opinions, TrainingData


def test_the_parts_keep_their_contracts():
    testing.check_extractor("pitch")
    testing.check_classifier("histogram")
    testing.check_combiner("inverse-entropy")


@pytest.mark.parametrize("hertz", [70, 123, 220, 385])
def test_the_pitch_of_a_buzz_is_found_even_without_its_fundamental(hertz):
    time = np.arange(16_000) / 16_000
    buzz = sum(np.sin(2 * np.pi * hertz * k * time) / k for k in range(2, 8))
    found = Pitch().extract(Waveform(buzz * np.hanning(len(time)) / 4, 16_000))
    assert np.median(2 ** found.values[:, 0]) == pytest.approx(hertz, rel=0.01)


def test_noise_has_no_pitch():
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000) * np.hanning(16_000)
    assert len(Pitch().extract(Waveform(noise, 16_000)).values) == 0


def test_histograms_tell_apart_classes_with_one_mean_and_variance():
    rng = np.random.default_rng(0)
    peaks, bell = rng.choice([-1, 1], (2, 500, 1)), rng.normal(size=(2, 500, 1))
    data = TrainingData(Frames.stack([peaks[0], bell[0]]), np.arange(2), ("peaks", "bell"))
    scores = Histogram().fit(data).score(Frames.stack([bell[1], peaks[1]]))
    assert scores.argmax(axis=1).tolist() == [1, 0]


def test_one_sure_member_outweighs_two_in_doubt():
    shares = np.array([[[0.9, 0.05, 0.05]], [[0.0, 0.55, 0.45]], [[0.0, 0.55, 0.45]]])
    labels = shares.argmax(axis=2)
    opinions = Opinions(tuple("abc"), tuple("xyz"), shares, shares, labels, np.ones_like(labels))
    assert opinions.mean_probabilities().argmax() == 1
    assert InverseEntropy().support(opinions).argmax() == 0
