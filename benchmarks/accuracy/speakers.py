"""Accuracy of a recipe on 2-second clips: strangers, few speakers, enrolling and timelines.

python benchmarks/accuracy/speakers.py SPEECH_FOLDER [--recipe neural --encoder FILE]
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import polyfuse

RATE = 16_000


class Bench:
    def __init__(self, speech, work, recipe, encoder):
        self.speech, self.work = speech, work
        self.training = {"recipe": recipe, "encoder": encoder}
        self.store = {"store": work / "polyfuse.db"}
        self.speakers = sorted(folder.name for folder in (speech / "train").iterdir())

    def files(self, split, speakers=None):
        found = sorted((self.speech / split).rglob("*.flac"))
        return [path for path in found if speakers is None or path.parts[-3] in speakers]

    def manifest(self, split, speakers=None, clips=False):
        """List recordings, or their consecutive 2-second pieces less the remainder."""
        rows = [("path", "speaker", "session", "start", "end")]
        for path in self.files(split, speakers):
            whole = soundfile.info(path).frames // (2 * RATE)
            bounds = [(2 * at, 2 * at + 2) for at in range(whole)] if clips else [("", "")]
            rows += [(path, *path.parts[-3:-1], *each) for each in bounds]
        with (self.work / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return self.work / f"{split}.csv"

    def train(self, name, speakers, tune):
        data, tuning = self.manifest("train", speakers), self.manifest("tune", speakers)
        polyfuse.train(
            data, tune=tuning if tune else None, name=name, **self.training, **self.store
        )

    def measure(self, name, speakers, clips=True):
        """Return the closed-set error, strangers let in, and clips named correctly."""
        test, strangers = (
            self.manifest("test", speakers, clips),
            self.manifest("strangers", None, clips),
        )
        found = polyfuse.evaluate(name, test, strangers=strangers, **self.store)[-2]
        return np.array([100 - found.accuracy, found.false_accept, found.identification])

    def few(self, count, tune):
        figures = []
        for draw in range(5):
            speakers = np.random.default_rng(draw).choice(self.speakers, count, replace=False)
            self.train("few", speakers, tune)
            figures.append(self.measure("few", speakers))
        return np.mean(figures, axis=0)

    def enrolled_later(self):
        order, seconds = np.random.default_rng(0).permutation(self.speakers), []
        self.train("grown", order[5:], tune=True)
        for speaker in order[:5]:
            start = time.perf_counter()
            polyfuse.enroll("grown", speaker, self.files("train", [speaker]), **self.store)
            seconds.append(time.perf_counter() - start)
        print(f"The slowest enrolment took {max(seconds):.2f} s.")
        return self.measure("grown", self.speakers)

    def conversation(self, rng):
        """Splice three recordings each of three speakers and a stranger. Return who speaks."""
        stranger = rng.choice(self.files("strangers")).parts[-3]
        turns = [(None, path) for path in self.files("strangers", [stranger])[:3]]
        for speaker in rng.choice(self.speakers, 3, replace=False):
            turns += [(speaker, path) for path in self.files("test", [speaker])[:3]]
        spoken = [
            (turns[at][0], soundfile.read(turns[at][1])[0]) for at in rng.permutation(len(turns))
        ]
        soundfile.write(
            self.work / "talk.flac", np.concatenate([sound for _, sound in spoken]), RATE
        )
        return np.concatenate([[who or "unknown"] * (len(sound) // 160) for who, sound in spoken])

    def timelines(self, name):
        """Return the percentages of time with a wrong name, wrongly unknown, and with no turn."""
        rng, errors = np.random.default_rng(0), []
        for _ in range(10):
            truth = self.conversation(rng)
            said = np.full(len(truth), "", dtype=object)
            for turn in polyfuse.timeline(name, self.work / "talk.flac", **self.store):
                said[round(100 * turn.start) : round(100 * turn.end)] = turn.label or "unknown"
            wrong, unknown, silent = said != truth, said == "unknown", said == ""
            errors.append(np.column_stack([wrong & ~unknown & ~silent, wrong & unknown, silent]))
        return 100 * np.concatenate(errors).mean(axis=0)


def show(title, figures):
    print(f"{title:46}", *(f"{figure:6.1f}" for figure in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--encoder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.speech.absolute(), Path(folder), given.recipe, given.encoder)
        everyone = bench.speakers
        print(f"{'':46}  error let in  named")
        for name, tune in (("tuned", True), ("untuned", False)):
            bench.train(name, everyone, tune)
            show(f"{len(everyone)} speakers, {name}", bench.measure(name, everyone))
        show(
            f"{len(everyone)} speakers, tuned, whole recordings",
            bench.measure("tuned", everyone, False),
        )
        show("Five of them enrolled afterwards", bench.enrolled_later())
        for count, tune in ((4, True), (4, False), (2, False)):
            show(f"{count} speakers, {'tuned' if tune else 'untuned'}", bench.few(count, tune))
        show("Timelines: wrong name, wrongly unknown, no turn", bench.timelines("tuned"))


if __name__ == "__main__":
    main()
