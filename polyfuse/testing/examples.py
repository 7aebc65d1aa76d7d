"""Small, seeded and easy inputs for the checks."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from polyfuse.audio import Recording, Waveform
from polyfuse.core import REJECTED, Bools, Frames, Opinions, TrainingData, TuningData, softmax
from polyfuse.datasets.synthetic import Voice, write_session


def read_audio(path: Path) -> Waveform:
    """Return the start of a recording."""
    with closing(Recording(path)) as recording:
        _, piece = next(recording.pieces())
    return Waveform(piece.samples[: 10 * piece.rate], piece.rate)


def voices() -> list[Waveform]:
    """Return a few seconds each of two synthetic voices."""
    rng = np.random.default_rng(0)
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            write_session(Path(folder), Voice.random(rng), 1, rng)
            found.append(read_audio(Path(folder) / "1.wav"))
    return found


def awkward_audio(voice: Waveform) -> Iterator[tuple[str, Waveform]]:
    """Yield what real recordings are sometimes like, each with its description."""
    samples = voice.samples[: 2 * voice.rate]
    rate = voice.rate
    gap = np.zeros(rate // 2)
    yield "a very short clip", Waveform(samples[: round(0.4 * rate)], rate)
    yield "a stretch of zeros", Waveform(np.insert(samples, len(samples) // 2, gap), rate)
    yield "very quiet audio", Waveform(samples / 100, rate)
    yield "clipped audio", Waveform(np.clip(samples * 20, -1, 1), rate)
    for other in (8000, 44_100):
        yield f"audio at {other} Hz", Waveform(samples, rate).at_rate(other)


def frame_data(least: int, seed: int = 0) -> TrainingData:
    """Three classes of samples of unequal length, with at least so many frames a class."""
    rng = np.random.default_rng(seed)
    labels = np.arange(24) % 3
    centres = 3 * np.roll(np.eye(3, 6), seed, axis=1)
    lengths = max(-(-least // 8), 12) + rng.integers(12, size=len(labels))
    samples = [rng.normal(centres[k], 1, (n, 6)) for k, n in zip(labels, lengths, strict=True)]
    return TrainingData(Frames.stack(samples), labels, _names(3, seed))


def row_data(least: int, as_labels: bool) -> TrainingData:
    """A table of another model's probabilities, or its 0-or-1 labels, with a column a class."""
    labels = np.arange(3 * max(least, 40)) % 3
    rows = softmax(np.random.default_rng(0).normal(3 * np.eye(3)[labels]))
    rows = np.eye(3)[rows.argmax(axis=1)] if as_labels else rows
    return TrainingData(Frames.stack(list(rows[:, None])), labels, _names(3), columns=_names(3))


def tuning_data(seen: Bools, classes: int, summaries: bool, certain: bool = False) -> TuningData:
    """Opinions of good members, each on its own feature. `seen` is members x samples."""
    rng = np.random.default_rng(0)
    members, samples = seen.shape
    truth = np.arange(samples) % classes
    skill = np.linspace(3.5, 2.5, members)[:, None, None]
    scores = rng.normal(skill * np.eye(classes)[truth])
    shares = np.eye(classes)[scores.argmax(axis=2)] if certain else softmax(scores)
    answered = seen & (shares.max(axis=2) > 0.55)
    features = tuple(f"view-{member}" for member in range(members))
    means = np.where(seen[:, :, None], rng.normal(size=(members, samples, 3)), np.nan)
    opinions = Opinions(
        classes=_names(classes),
        features=features,
        scores=(scores * seen[:, :, None]).astype(np.float32),
        probabilities=(shares * seen[:, :, None]).astype(np.float32),
        labels=np.where(answered, shares.argmax(axis=2), REJECTED),
        evidence=seen * rng.integers(20, 100, seen.shape),
        summaries=dict(zip(features, means, strict=True)) if summaries else {},
    )
    return TuningData(opinions, truth, groups=np.arange(samples) // 10)


def _names(count: int, family: int = 0) -> tuple[str, ...]:
    return tuple(f"class-{family}{number}" for number in range(count))
