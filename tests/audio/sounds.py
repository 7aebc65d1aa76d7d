"""Converts audio as other programs do, with none of polyfuse's code."""

import io
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy import signal

RATE = 16_000


def at_8k(sound):
    return signal.resample_poly(sound, 1, 2).clip(-1, 1)


def by_telephone(sound):
    """300 to 3400 Hz, mu-law, at 8 kHz."""
    line, file = signal.butter(6, [300, 3400], "band", fs=RATE, output="sos"), io.BytesIO()
    soundfile.write(file, at_8k(signal.sosfilt(line, sound)), 8000, "ULAW", format="WAV")
    file.seek(0)
    return soundfile.read(file)[0]


def upsampled(sound, times=2):
    return signal.resample_poly(sound, times, 1).clip(-1, 1)


def encode(path, sound, codec, bit_rate=24_000, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(np.float32([sound]), format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return Path(path)
