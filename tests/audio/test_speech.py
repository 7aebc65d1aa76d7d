import numpy as np
import pytest
import soundfile

from polyfuse.audio import Framing, Waveform
from polyfuse.audio.clips import speech_clips

FRAMING = Framing(16_000, 1024, 1024, 0.97, 25)


def has_speech(waveform):
    return any(speech_clips(waveform, 0, seconds=2))


def load(path):
    return Waveform(*soundfile.read(path))


@pytest.mark.parametrize("name", ["silence", "steady-noise", "tone", "ten-milliseconds"])
def test_these_are_not_speech(forms, name):
    assert not has_speech(load(forms / "unusable" / f"{name}.wav"))


@pytest.mark.parametrize("slope", [0, 0.5, 1])
@pytest.mark.parametrize("seconds", [1, 60])
def test_noise_of_any_colour_is_not_speech_even_with_padding(slope, seconds):
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=16_000 * seconds))
    noise = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope)
    assert not has_speech(Waveform(np.pad(noise, 20_000), 16_000))


def test_speech_is_found_in_noise_as_loud_as_itself(forms):
    clean = load(forms / "same-speaker" / "plain.wav").samples
    noisy = clean + np.random.default_rng(0).normal(0, clean.std(), len(clean))
    assert has_speech(Waveform(noisy, 16_000))
    assert has_speech(Waveform(clean, 16_000).at_rate(4000))


@pytest.mark.parametrize("name", ["quiet", "quiet-with-one-click", "dc-offset"])
def test_level_clicks_and_offsets_leave_the_voiced_frames_alone(forms, name):
    expected, found = (
        set(load(forms / "same-speaker" / f"{each}.wav").analysis(FRAMING).positions)
        for each in ("plain", name)
    )
    assert len(expected ^ found) <= 1
