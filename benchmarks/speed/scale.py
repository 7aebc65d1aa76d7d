"""Time and memory as the audio and the speakers multiply. The copies take 4 GB of disk."""

import csv
import shutil

import numpy as np
import soundfile
import soxr

from benchmarks.speed.measure import command, heading, row, versus, versus_heading
from benchmarks.speed.peers import five_seconds

SPLITS = "train", "tune", "test"
# Each copy of a speaker plays at another speed, which makes another voice. 34 make over 1,000.
SPEEDS = np.random.default_rng(0).permutation(np.linspace(0.84, 1.17, 34))


def run(inputs):
    copies, store = perturbed(inputs.speech, inputs.work), ("--store", inputs.store())
    command(
        "train", inputs.speech / "train", "--tune", inputs.speech / "tune", "--name", "m", *store
    )
    heading("Copies", "Hours", "`identify`, all of them", "`evaluate`, their `test`")
    for count in (1, 10, 30):
        tests = manifest(copies[:count], ["test"], rename=False)
        named, measured = (
            command("identify", "m", *copies[:count], *store),
            command("evaluate", "m", tests, *store),
        )
        row(count, f"{hours(copies[:count], SPLITS):.1f}", named, measured)

    heading("Speakers", "Hours", "`train`", "`identify`, one 5 s clip")
    for count in (1, 10, len(copies)):
        data, store = manifest(copies[:count], SPLITS[:2], rename=True), inputs.store()
        trained = command("train", data, "--name", "m", "--store", store)
        named = command("identify", "m", five_seconds(inputs), "--store", store, repeat=3)
        speakers = count * len(list((copies[0] / "train").iterdir()))
        row(f"{speakers:,}", f"{hours(copies[:count], SPLITS[:2]):.1f}", trained, named)
        shutil.rmtree(store.parent)

    versus_heading()
    data = manifest(copies[:5], SPLITS[:2], rename=True)
    two, one = (
        command("train", data, "--name", "m", "--store", inputs.store(), "--jobs", jobs)
        for jobs in (2, 1)
    )
    versus("`train --jobs 2`, five copies as other speakers", two, "`--jobs 1`", one)


def perturbed(speech, work):
    """Return a folder for each speed, laid out like the corpus."""
    copies = [work / f"{speed:.2f}" for speed in SPEEDS]
    for path in (path for split in SPLITS for path in (speech / split).rglob("*.flac")):
        samples, rate = soundfile.read(path, dtype="float32")
        for folder, speed in zip(copies, SPEEDS, strict=True):
            copy = folder / path.relative_to(speech).with_suffix(".wav")
            copy.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(copy, 0.8 * soxr.resample(samples, rate * speed, rate), rate)
    return copies


def manifest(copies, splits, rename):
    """List some copies' recordings. With `rename`, each copy of a speaker is someone else."""
    file = copies[0].with_name("manifest.csv")
    with file.open("w", newline="") as out:
        rows = csv.writer(out)
        rows.writerow(["path", "speaker", "session", "split"])
        for folder, path in recordings(copies, splits):
            split, speaker, session, _ = path.relative_to(folder).parts
            rows.writerow(
                [path, f"{speaker} x {folder.name}" if rename else speaker, session, split]
            )
    return file


def recordings(copies, splits):
    return [(c, path) for c in copies for s in splits for path in sorted((c / s).rglob("*.wav"))]


def hours(copies, splits):
    return sum(soundfile.info(path).duration for _, path in recordings(copies, splits)) / 3600
