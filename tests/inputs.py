"""Small inputs of each kind, and a plugin whose extractors read files themselves."""

import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from typer.main import get_command

from polyfuse.cli import app
from tests.helpers import install_plugin

RATE = 16_000
#: Options that train on voices in a fraction of a second.
QUICK = {"pairs": ["cosine:lpc"], "combiner": "mean", "jobs": 1}
#: The same, for any other files.
BY_BYTES = {"pairs": ["cosine:byte-shares"], "combiner": "mean", "jobs": 1}

_READERS = """
    import numpy as np
    from polyfuse.core import DataError, Extractor, Spec, hookimpl

    class ByteShares(Extractor):
        input = "path"

        def extract(self, source):
            if not len(data := np.frombuffer(source.read_bytes(), np.uint8)):
                raise DataError(f"{source} is empty.")
            return np.bincount(data, minlength=256)[None] / len(data)

    class Spectrum(Extractor):
        input = "path"

        def extract(self, source):
            sound = np.frombuffer(source.read_bytes()[44:], "<i2")
            frames = sound[: len(sound) // 128 * 128].reshape(-1, 128) * np.hanning(128)
            return np.diff(np.log(np.abs(np.fft.rfft(frames)).mean(axis=0)))[None]

    @hookimpl
    def polyfuse_extractors():
        return [
            Spec("byte-shares", "", "readers:ByteShares"),
            Spec("file-spectrum", "", "readers:Spectrum"),
        ]
"""


def install_readers(folder):
    return install_plugin(folder, "readers", _READERS)


def write_files(folder, letters, suffix=".txt", count=8, seed=0):
    """Write a folder of texts or grey images for each letter, which is their commonest byte."""
    rng = np.random.default_rng(seed)
    header = b"P5 8 8 255\n" if suffix == ".pgm" else b""
    for letter in letters:
        Path(folder, letter).mkdir(parents=True)
        for number in range(count):
            body = "".join(rng.choice([*"abcdefgh", *letter * 12], 64))
            Path(folder, letter, f"{number}{suffix}").write_bytes(header + body.encode())
    return Path(folder)


def write_tables(folder, letters="abc", seed=0):
    """Write two views of ten rows for each letter, and return them as DataFrames."""
    rng = np.random.default_rng(seed)
    labels = [*letters] * 10
    ids = pd.Index([f"r{seed}-{number}" for number in range(len(labels))], name="id")
    centres = 6 * np.eye(4)[["abcd".index(label) for label in labels]]
    views = {
        name: pd.DataFrame(rng.normal(centres), ids, [*"wxyz"]).round(4)
        for name in ("left", "right")
    }
    Path(folder).mkdir()
    for name, table in {**views, "labels": pd.DataFrame({"label": labels}, ids)}.items():
        table.to_csv(Path(folder, f"{name}.csv"))
    return views


def samples_of(*files):
    """Return the 16-bit samples of some recordings, end to end."""
    return np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])


def save(file, samples):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, samples, RATE)
    return Path(file)


def some_voices(split, folder, speakers=(1, 2, 3), count=4):
    """Copy the first few recordings of some speakers."""
    for speaker in speakers:
        Path(folder, f"voice-{speaker}").mkdir(parents=True, exist_ok=True)
        for number in range(1, count + 1):
            name = f"voice-{speaker}/{number}.wav"
            shutil.copy(split / name, Path(folder, name))
    return Path(folder)


@cache
def _command():
    return get_command(app)


def run(*arguments):
    """Run a command in this process, and return its status. Errors are raised."""
    return _command().main([*map(str, arguments)], standalone_mode=False) or 0


def rows_of(sql, *values):
    """Read the default store in this process, which is quicker than `polyfuse.query`."""
    with closing(sqlite3.connect("polyfuse.db")) as connection:
        return connection.execute(sql, values).fetchall()
