from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import linalg, signal

from polyfuse import UsageError
from polyfuse.audio import Recording, Waveform
from polyfuse.audio.clips import speech_clips
from tests.audio.sounds import RATE, at_8k, by_telephone, encode, upsampled
from tests.helpers import build


def saved(sound, rate=RATE):
    soundfile.write("a.wav", sound, rate, "PCM_16")
    return Path("a.wav")


WIDE = {
    "quiet": lambda x: saved(x / 30),
    "dull": lambda x: saved(signal.sosfilt(signal.butter(1, 1500, fs=RATE, output="sos"), x)),
    "low-passed": lambda x: saved(signal.sosfilt(signal.butter(8, 5500, fs=RATE, output="sos"), x)),
    "noisy": lambda x: saved(x + np.random.default_rng(0).normal(0, x.std() / 10, len(x))),
    "mp3": lambda x: encode("a.mp3", x, "libmp3lame"),
}
NARROW = {
    "8 kHz": lambda x: saved(at_8k(x), 8000),
    "16 kHz": lambda x: saved(upsampled(at_8k(x))),
    "48 kHz": lambda x: saved(upsampled(by_telephone(x), 6), 48_000),
    "quiet": lambda x: saved(upsampled(by_telephone(x)) / 10),
    "repeated samples": lambda x: saved(at_8k(x).repeat(2)),
    "mp3": lambda x: encode("a.mp3", upsampled(by_telephone(x)), "libmp3lame"),
    "from 4 kHz": lambda x: saved(upsampled(at_8k(at_8k(x)), 4)),
}


def highest(piece):
    return [clip.highest for clip, _ in speech_clips(piece, 0, 2)]


def highest_in(path):
    return [hertz for _, piece in Recording(path).pieces() for hertz in highest(piece)]


@pytest.fixture(scope="module")
def sounds(speech):
    speakers = sorted((speech / "tune").iterdir())[::5]
    return [soundfile.read(min(folder.rglob("*.flac")))[0] for folder in speakers]


def test_no_two_seconds_of_real_speech_are_taken_for_narrow_band(speech):
    found = []
    for path in sorted((speech / "tune").rglob("*.flac")):
        sound = soundfile.read(path)[0]
        for clip in sound[: len(sound) // 32_000 * 32_000].reshape(-1, 32_000):
            found += highest(Waveform(clip, RATE))
    assert len(found) > 350
    assert set(found) == {7600}


@pytest.mark.parametrize("form", WIDE)
def test_poor_wide_band_audio_is_still_wide_band(sounds, form):
    assert {hertz for sound in sounds for hertz in highest_in(WIDE[form](sound))} == {7600}


@pytest.mark.parametrize("form", NARROW)
def test_narrow_band_audio_is_known_by_its_sound(sounds, form):
    assert max(hertz for sound in sounds for hertz in highest_in(NARROW[form](sound))) <= 3800


def test_a_band_keeps_the_tones_inside_it_and_no_others():
    def tones(rate, *hertz):
        return np.sin(2 * np.pi * np.outer(np.arange(rate) / rate, hertz)).sum(axis=1)

    found = Waveform(tones(44_100, 200, 320, 3000, 3500, 6000), 44_100).within((300, 3400))
    assert (found.rate, found.band) == (8000, (300, 3400))
    np.testing.assert_allclose(found.samples[800:-800], tones(8000, 320, 3000)[800:-800], atol=0.01)


@pytest.mark.parametrize("name", ["mel-cepstrum", "linear-cepstrum", "cepstrum", "lpc-cepstrum"])
def test_features_of_a_band_do_not_tell_the_sampling_rate(sounds, name):
    feature, wide, narrow = build("extractor", name), sounds[0], at_8k(sounds[0])

    def mean(sound, rate, band):
        waveform = Waveform(sound, rate)
        return feature.extract(waveform.within(band) if band else waveform).values.mean(axis=0)

    apart, together = (
        np.linalg.norm(mean(wide, RATE, band) - mean(narrow, 8000, band))
        for band in (None, (300, 3400))
    )
    assert together < apart / 50


def test_the_predictor_of_a_band_is_that_of_the_band_alone():
    poles = np.array([0.9, -0.5, 0.2])
    low = signal.lfilter([1], [1, *-poles], np.random.default_rng(0).normal(size=40_000))
    # What lies under 2 kHz at 16 kHz is the whole of a sound at 4 kHz.
    waveform = Waveform(signal.resample(low, 160_000), RATE).within((0, 2000))
    found = build("extractor", "lpc(order=3,window=256,preemphasis=0)").extract(waveform).values
    assert linalg.norm(found.mean(axis=0) - poles) < 0.05


def test_filters_that_miss_the_band_are_refused(sounds):
    feature = build("extractor", "linear-cepstrum(lowest=4000)")
    with pytest.raises(UsageError, match="miss the band"):
        feature.extract(Waveform(sounds[0], RATE).within((300, 3400)))
