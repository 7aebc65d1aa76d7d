"""Cuts audio into the clips that are scored one by one, leaving out those with no speech."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfuse.audio.bands import Band
from polyfuse.audio.speech import Activity
from polyfuse.audio.waveform import Waveform


class Clip(NamedTuple):
    """A stretch of a recording, how much of it is loud, and where that begins and ends."""

    start: float
    end: float
    speech: float
    first: float
    last: float
    #: The frequencies that it has, in Hz.
    lowest: int = 0
    highest: int = 0


def speech_clips(
    piece: Waveform,
    origin: float,
    seconds: float,
    hop: float | None = None,
    band: Band | None = None,
) -> Iterator[tuple[Clip, Waveform]]:
    """Yield clips of about `seconds`, which follow each other unless a `hop` is given.

    Loudness is judged over the whole piece, so that a pause is not mistaken for quiet speech.
    Each clip is described as it was recorded, and its waveform is cut down to `band`.
    """
    sounding = piece.samples != 0
    first, last = int(sounding.argmax()), len(sounding) - int(sounding[::-1].argmax())
    # Padding must not move the cuts.
    samples = piece.samples[first:last]
    rate = piece.rate
    activity = Activity(samples, rate)
    heard = piece.part(first, last).within(band) if band else piece
    offset = 0 if band else first
    scale = heard.rate / rate
    for start, end in _bounds(len(samples), seconds * rate, hop and hop * rate):
        if speech := activity.speech(start / rate, end / rate):
            times = (start / rate, end / rate, speech.first, speech.last)
            since, until, loud, quiet = (origin + first / rate + time for time in times)
            clip = Clip(since, until, speech.seconds, loud, quiet, *activity.band(*times[:2]))
            yield clip, heard.part(offset + round(start * scale), offset + round(end * scale))


def _bounds(length: int, size: float, hop: float | None) -> list[tuple[int, int]]:
    if hop is None:
        edges = np.linspace(0, length, max(round(length / size), 1) + 1)
        starts, ends = edges[:-1], edges[1:]
    else:
        slack = max(length - size, 0)
        starts = np.linspace(0, slack, round(slack / hop) + 1)
        ends = np.minimum(starts + size, length)
    return [(round(start), round(end)) for start, end in zip(starts, ends, strict=True)]
