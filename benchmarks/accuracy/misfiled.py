"""What training makes of misfiled recordings, and of true ones from another day.

python benchmarks/accuracy/misfiled.py SPEECH_FOLDER [--recipe neural --encoder FILE]
"""

import argparse
import csv
import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import polyfuse

#: How many teams of each size to draw.
TEAMS = {3: 6, 10: 2}


class Warnings(logging.Handler):
    text = ""

    def emit(self, record):
        self.text += record.getMessage()


class Bench:
    def __init__(self, speech, work, options):
        self.speech, self.work, self.options = speech, work, options
        self.warnings = Warnings()
        logging.getLogger("polyfuse").addHandler(self.warnings)

    def files(self, split, speakers):
        paths = sorted((self.speech / split).rglob("*.flac"))
        return {path: path.parts[-3] for path in paths if path.parts[-3] in speakers}

    def train(self, labels):
        """Return the model, and the files that were left out."""
        with (self.work / "train.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "speaker"), *labels.items()])
        store, self.warnings.text = self.work / "polyfuse.db", ""
        store.unlink(missing_ok=True)
        polyfuse.train(self.work / "train.csv", name="m", store=store, **self.options)
        used = polyfuse.query("select path from recordings where split = 'train'", store=store)
        return polyfuse.load_model("m", store=store), set(labels) - {Path(p) for [p] in used}

    def team(self, speakers, others, rng):
        train, tune = self.files("train", speakers), self.files("tune", speakers)
        later = tune | self.files("test", speakers)

        def named(model):
            return sum(model.identify(path).label == label for path, label in later.items())

        model, lost = self.train(train)
        counts = Counter(
            {"named, clean": named(model), "true": len(train), "true, lost": len(lost)}
        )
        counts["called one person, wrongly"] = self.warnings.text.count("one person")

        # A tenth is misfiled: an outsider's recording and a teammate's, in turn.
        wrong, pools = {}, (list(self.files("train", others)), list(tune))
        for at in range(len(train) // 9):
            path = rng.choice(pools[at % 2])
            wrong[path] = rng.choice([s for s in speakers if s != path.parts[-3]])
        model, lost = self.train(train | wrong)
        counts.update({"named, misfiled": named(model), "true": len(train)})
        counts.update({"misfiled": len(wrong), "misfiled, found": len(lost & set(wrong))})
        counts["true, lost"] += len(lost - set(wrong))

        # Each has one recording from another day, and one's whole other day has a second name.
        lone = {rng.choice(list(self.files("test", [s]))): s for s in speakers}
        _, lost = self.train(train | lone | dict.fromkeys(self.files("tune", speakers[:1]), "twin"))
        counts.update({"lone": len(lone), "lone, lost": len(lost & set(lone)), "twins": 1})
        counts["twins, found"] = int(f"{speakers[0]} and twin" in self.warnings.text)
        return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--encoder")
    parser.add_argument("--jobs", type=int)
    options = vars(parser.parse_args())
    speech, rng = options.pop("speech").absolute(), np.random.default_rng(0)
    everyone = sorted(folder.name for folder in (speech / "train").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(speech, Path(folder), options)
        for size, teams in TEAMS.items():
            total = Counter()
            for _ in range(teams):
                order = rng.permutation(everyone).tolist()
                total.update(counts := bench.team(order[:size], order[size:], rng))
                print(f"  {size}: {dict(counts)}", flush=True)
            print(f"{teams} teams of {size}: {dict(total)}", flush=True)
        splits = (bench.files(split, everyone) for split in ("train", "tune", "test"))
        _, lost = bench.train(labels := {p: s for files in splits for p, s in files.items()})
        print(f"All three sessions of everyone: {len(lost)} of {len(labels)} left out")


if __name__ == "__main__":
    main()
