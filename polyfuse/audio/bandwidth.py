"""Tells which frequencies some speech has, and cuts audio down to a band."""

import math

import numpy as np

from polyfuse.audio.bands import TELEPHONE, Band
from polyfuse.core.arrays import Floats

#: The share of a sampling rate that is sound. Above it, recorders and resamplers roll off.
USABLE = 0.475

#: Where the spectrum is measured, in Hz: under a telephone's band, at its bottom, middle and top,
#: and as near above it as upsampling leaves nothing. The last two mirror each other about 4 kHz.
PROBES = (
    (60, 200),
    (300, 800),
    (1500, 2500),
    (3000, 3750),
    (4750, 6000),
    (2995, 3255),
    (4745, 5005),
)

# How far one probe lies under another past a filter's edge: less, if it holds only hiss.
_CLIFF_DB = 25
_CLIFF_TO_HISS_DB = 18
_HISS_VARIES_DB = 1.5
_NO_BASS_DB = 15
_PLAINLY_NO_BASS_DB = 20
_LEEWAY_DB = 7
_IMAGE_VARIES_DB = 0.8
_IMAGE_FRAMES = 12

# Sound that ends below this is no better than a telephone's. 11,025 Hz sampling clears it.
_LEAST_WIDE = 4500

# The filter takes this many Hz to close, so that it rings for only a few pitch periods.
_EDGE_HZ = 50


def top_of(rate: int) -> int:
    """Return the highest frequency that a sampling rate holds."""
    return int(round(USABLE * rate, -2))


def measured_band(probes: Floats, rate: int) -> Band:
    """Return where some speech begins and ends in Hz, given loud frames x each probe's power."""
    bass, bottom, middle, top, above, *mirrored = 1e-30 + probes.T.astype(np.float64)
    highest = top_of(rate)
    bass_drop = _drop(bottom, bass)
    # A line that plainly cuts the bass is a telephone's, even if it cuts the top gently.
    leeway = _LEEWAY_DB if bass_drop > _PLAINLY_NO_BASS_DB else 0
    if _has_cliff(middle, np.maximum(top, above)):
        highest = min(highest, top_of(6000))
    elif highest < _LEAST_WIDE or _has_cliff(top, above, leeway) or _is_image(*mirrored):
        highest = min(highest, top_of(8000))
    # High voices and small microphones have little bass either, so this is only a hint.
    is_thin = highest < _LEAST_WIDE and bass_drop > _NO_BASS_DB
    return TELEPHONE[0] if is_thin else 0, highest


def covers(highest: float, band: Band | None) -> bool:
    """Say whether sound that ends at `highest` will do for a model that listens to `band`."""
    return highest >= min(band[1] if band else _LEAST_WIDE, _LEAST_WIDE)


def band_passed(samples: Floats, rate: int, band: Band) -> Floats:
    """Remove all that lies outside a band."""
    size = 1 << (len(samples) + rate // 10).bit_length()  # The end must not ring into the start.
    hertz = np.fft.rfftfreq(size, 1 / rate)
    low, high = band
    gain = np.interp(hertz, [low - _EDGE_HZ, low, high, high + _EDGE_HZ], [0, 1, 1, 0])
    spectrum = np.fft.rfft(samples - samples.mean(dtype=np.float64), size)
    return np.fft.irfft(spectrum * np.sin(gain * np.pi / 2) ** 2)[: len(samples)]


def _has_cliff(inside: Floats, outside: Floats, leeway: float = 0) -> bool:
    varies = _decibels(outside.mean() / np.sort(outside)[len(outside) // 5])
    overall = _decibels(inside.sum() / outside.sum())
    is_hiss = varies < _HISS_VARIES_DB and overall > _CLIFF_TO_HISS_DB
    return is_hiss or _drop(inside, outside) > _CLIFF_DB - leeway


def _is_image(below: Floats, above: Floats) -> bool:
    """Upsampling with no filter, by repeating samples or joining them up, mirrors the spectrum."""
    levels = 10 * np.log10(above / below)
    return len(levels) >= _IMAGE_FRAMES and bool(levels.std() < _IMAGE_VARIES_DB)


def _drop(inside: Floats, outside: Floats) -> float:
    """Return how many dB one probe lies under another.

    Vowels are dull in any recording, so the frames that drop least count as much as all together.
    """
    least = np.sort(inside / outside)[(len(inside) - 1) // 10]
    return (_decibels(inside.sum() / outside.sum()) + _decibels(least)) / 2


def _decibels(ratio: float) -> float:
    return 10 * math.log10(ratio)
