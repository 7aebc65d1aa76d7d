"""Checks `search` on the speech corpus: against every set, with shuffled labels, and at scale.

python benchmarks/accuracy/search.py SPEECH_FOLDER
"""

import csv
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path
from unittest import mock

import numpy as np

import polyfuse
from polyfuse.training.search import winner as searching
from polyfuse.training.search.systems import System

FEATURES = ["lpc", "lpc-cepstrum", "cepstrum", "mel-cepstrum", "linear-cepstrum"]
CLASSIFIERS = ["distance", "vq", "vq(covariance=own)", "gmm", "gmm(components=8)", "mlp", "lda"]
CLASSIFIERS += ["gmm(components=16)", "gmm-ubm", "cosine"]


def timed(manifest, store, **options):
    start = time.perf_counter()
    found = polyfuse.search(manifest, name="winner", recipe="chen1997", store=store, **options)
    return found, time.perf_counter() - start


def against_every_set(manifest, store):
    with mock.patch.object(searching, "run_searches", wraps=searching.run_searches) as run:
        found, _ = timed(manifest, store, combiners=["mean"])
    data = run.call_args.args[0][0]
    sets = (each for size in range(1, 17) for each in combinations(range(16), size))
    totals = np.array([data.measure(System(0, each)).sum(axis=1) for each in sets])
    error, loss = 100 * totals.min(axis=0) / len(data.sources)
    [winner] = (each for each in found.tried if each.chosen)
    print(f"Scored {found.sets_scored} of {found.sets} sets. The winner is {winner.correspondency}")
    print(f"Its loss is {winner.loss:.2f}, and the least of all {loss:.2f}")
    print(f"Its error is {winner.error:.2f}, and the least of all {error:.2f}")


def on_test(manifest, store):
    found, seconds = timed(manifest, store, combiners=["all"])
    tested = polyfuse.evaluate("winner", manifest.parent / "test", store=store)[-1]
    print(f"Every combiner: {seconds:.1f} s, for {found.combiner} of {tested.correspondency}")
    print(f"Right: {found.predicted.accuracy:.1f}% predicted, {tested.accuracy:.1f}% on test")


def shuffled(manifest, store, seed):
    with manifest.open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] in ("train", "tune")]
    for split in ("train", "tune"):
        own = [row for row in rows if row["split"] == split]
        names = np.random.default_rng([seed, len(own)]).permutation([r["speaker"] for r in own])
        for row, name in zip(own, names, strict=True):
            row |= {"speaker": name, "session": split, "path": manifest.parent / row["path"]}
    with store.with_suffix(".csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    found, _ = timed(store.with_suffix(".csv"), store, seed=seed)
    [winner], ours = (each for each in found.tried if each.chosen), found.predicted
    print(
        f"Shuffled: the winner errs on {winner.error:.1f}; predicted {100 - ours.accuracy:.1f} "
        f"({100 - ours.accuracy_high:.1f} to {100 - ours.accuracy_low:.1f}); "
        f"chance is {100 - 100 / len(found.model.classes):.1f}"
    )


def hundred_pairs(manifest, store):
    features = [f"{name}(order={order})" for name in FEATURES for order in (14, 24)]
    found, seconds = timed(
        manifest, store, pairs=[f"{c}:{f}" for c in CLASSIFIERS for f in features]
    )
    print(f"100 pairs, training included: {seconds:.0f} s, {found.sets_scored} sets")


if __name__ == "__main__":
    manifest = Path(sys.argv[1]).absolute() / "manifest.csv"
    with tempfile.TemporaryDirectory() as folder:
        against_every_set(manifest, Path(folder, "a.db"))
        on_test(manifest, Path(folder, "a.db"))
        for seed in range(6):
            shuffled(manifest, Path(folder, "b.db"), seed)
        hundred_pairs(manifest, Path(folder, "c.db"))
