"""A first run, with nothing to download."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from polyfuse.datasets.digits import write_digits
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.synthetic import Voice, write_session
from polyfuse.scoring.identification import Identification
from polyfuse.storage.queries import Result
from polyfuse.training.saving import Trained
from polyfuse.workflows.evaluate import evaluate
from polyfuse.workflows.identify import identify
from polyfuse.workflows.train import train

_PAIRS = [
    "vq:cepstrum(window=25)",
    "gmm:mel-cepstrum(window=25)",
    "gmm-ubm:lpc-cepstrum(window=25)",
]
_VOICES = 8
_RECORDINGS = {"train": 8, "tune": 5, "test": 5}


@dataclass(frozen=True)
class Demo:
    """The demo's model, its answers for a few new samples, and its stored results."""

    trained: Trained
    identified: list[Identification]
    results: list[Result]


def demo(
    kind: Literal["voices", "digits"] = "voices",
    *,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> Demo:
    """Train and test a model: `demo` on synthetic voices, or `digits` on three views of digits."""
    return _digits(store, jobs) if kind == "digits" else _voices(store, jobs)


def _voices(store: AnyPath | None, jobs: int | None) -> Demo:
    with tempfile.TemporaryDirectory(prefix="synthetic-voices-") as folder:
        root = Path(folder)
        write_voices(root)
        trained = train(
            root / "train",
            tune=root / "tune",
            name="demo",
            pairs=_PAIRS,
            store=store,
            jobs=jobs,
        )
        model = f"demo@{trained.version}"
        found = identify(model, sorted(root.glob("test/*/1.wav")), top=1, store=store, jobs=jobs)
        results = evaluate(model, root / "test", store=store, jobs=jobs)
    found = [replace(each, sample=str(Path(each.sample).relative_to(root))) for each in found]
    return Demo(trained, found, results)


def _digits(store: AnyPath | None, jobs: int | None) -> Demo:
    with tempfile.TemporaryDirectory(prefix="digits-") as folder:
        write_digits(Path(folder))
        trained = train(folder, name="digits", store=store, jobs=jobs)
        model = f"digits@{trained.version}"
        found = identify(model, folder, top=1, store=store, jobs=jobs)[:5]
        return Demo(trained, found, evaluate(model, folder, store=store, jobs=jobs))


def write_voices(root: Path, voices: int = _VOICES, seed: int = 0) -> None:
    """Write `SPLIT/voice-N/*.wav`, each split being another session."""
    rng = np.random.default_rng(seed)
    for number in range(1, voices + 1):
        voice = Voice.random(rng)
        for split, recordings in _RECORDINGS.items():
            write_session(root / split / f"voice-{number}", voice, recordings, rng)
