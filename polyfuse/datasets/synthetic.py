"""Synthetic voices for the demo and the tests: buzzing vowels, not words."""

import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polyfuse.core.arrays import Floats

RATE = 16_000

# Formants in Hz, roughly those of the vowels in heed, head, had, hod, who'd and heard.
_VOWELS = np.array(
    [
        [280, 2250, 3000, 3700],
        [530, 1850, 2500, 3600],
        [680, 1700, 2400, 3500],
        [720, 1100, 2450, 3400],
        [310, 880, 2250, 3300],
        [490, 1350, 1700, 3300],
    ]
)


@dataclass(frozen=True)
class Voice:
    """A speaker's pitch in Hz, their own formants for each vowel, and how dull their buzz is."""

    pitch: float
    vowels: Floats
    dullness: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Voice":
        vowels = _VOWELS * rng.uniform(0.85, 1.25) * rng.normal(1, 0.09, _VOWELS.shape)
        return cls(rng.uniform(90, 230), vowels, rng.uniform(0.7, 1.1))

    def another_day(self, rng: np.random.Generator) -> "Voice":
        vowels = self.vowels * rng.normal(1, 0.02, _VOWELS.shape)
        return Voice(self.pitch * rng.normal(1, 0.05), vowels, self.dullness + rng.normal(0, 0.04))


def write_session(folder: Path, voice: Voice, recordings: int, rng: np.random.Generator) -> None:
    """Write recordings of a few seconds each, with one day's voice, microphone and noise."""
    folder.mkdir(parents=True, exist_ok=True)
    voice, microphone, noise = voice.another_day(rng), rng.normal(0, 2, 8), rng.uniform(28, 40)
    for number in range(1, recordings + 1):
        sound = np.concatenate([_syllable(voice, microphone, rng) for _ in range(14)])
        sound += rng.normal(0, sound.std() * 10 ** (-noise / 20), len(sound))
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((sound / np.abs(sound).max() * 20_000).astype("<i2").tobytes())


def _syllable(voice: Voice, microphone: Floats, rng: np.random.Generator) -> Floats:
    length = 1024 * rng.integers(3, 6)
    pitch = voice.pitch * rng.normal(1, 0.08) * np.linspace(1.05, 0.95, length)
    pulses = np.diff(np.floor(pitch.cumsum() / RATE), prepend=0) + rng.normal(0, 0.01, length)
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    formants = (rng.choice(voice.vowels) * rng.normal(1, 0.03, 4))[:, None]
    tract = (1 / (1 + 1j * (hertz - formants) / (40 + 0.03 * formants))).sum(axis=0)
    colour = 10 ** (np.interp(hertz, np.linspace(0, RATE / 2, len(microphone)), microphone) / 20)
    response = tract * colour * (hertz > 50) / (1 + hertz / 500) ** voice.dullness
    sound = np.fft.irfft(np.fft.rfft(pulses) * response) * np.hanning(length) ** 0.5
    return np.append(sound * rng.uniform(0.5, 1), np.zeros(rng.integers(200, 1500)))
