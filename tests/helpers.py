import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

from polyfuse.core import REJECTED, Frames, Opinions, TrainingData, TuningData
from polyfuse.core.parts import find_part
from polyfuse.core.registry import Registry

REGISTRY = Registry()
COMMAND = str(Path(sys.executable).with_name("polyfuse"))
ROOT = Path(__file__).parents[1]


def cli(*arguments, status=0, plugins=None):
    """Run the installed command in a new process."""
    env = {**os.environ, "PYTHONPATH": str(plugins)} if plugins else None
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, env=env, check=False
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--format", "json", **options).stdout)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def build(kind, text):
    return find_part(REGISTRY, kind, text).new()


def install_plugin(folder, name, source):
    """Lay out a one-module distribution as an installer would."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[polyfuse]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(textwrap.dedent(source))
    return folder


def training_data(classes, seed=0):
    """One sample a class, from a list of frames x dimensions."""
    names = tuple(f"c{k}" for k in range(len(classes)))
    return TrainingData(Frames.stack(classes), np.arange(len(classes)), names, seed)


def opinions_of(probabilities, labels=None, summaries=None, features=None):
    """Opinions from members x samples x classes."""
    probabilities = np.asarray(probabilities, dtype=float)
    members, _, classes = probabilities.shape
    seen = probabilities.any(axis=2)
    labels = probabilities.argmax(axis=2) if labels is None else np.asarray(labels)
    return Opinions(
        classes=tuple(f"c{k}" for k in range(classes)),
        features=tuple(features or ["f"] * members),
        scores=np.log(probabilities + 1e-9) * seen[:, :, None],
        probabilities=probabilities,
        labels=np.where(seen, labels, REJECTED),
        evidence=seen.astype(int),
        summaries=summaries or {},
    )


def opinions_saying(labels, classes):
    """Opinions from members x samples of labels."""
    labels = np.asarray(labels)
    return opinions_of((np.eye(classes)[labels] + 1) / (classes + 1), labels)


def tuning_data(opinions, truth, groups=None):
    groups = np.arange(len(truth)) if groups is None else groups
    return TuningData(opinions, np.asarray(truth), groups)


def random_tuning(seed, members=3, classes=4, samples=240, missing=0.0):
    """Members of unequal skill, on two features, that sometimes reject or miss a sample."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(samples) % classes)
    skill = rng.uniform(1, 3, (members, 1, 1))
    logits = rng.normal(size=(members, samples, classes)) + skill * np.eye(classes)[truth]
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    features = [f"f{member % 2}" for member in range(members)]
    summaries = {name: rng.normal(size=(samples, 3)) for name in dict.fromkeys(features)}
    for name, rows in summaries.items():
        lost = rng.random(samples) < missing
        rows[lost] = np.nan
        probabilities[np.ix_([feature == name for feature in features], lost)] = 0
    sure = probabilities.max(axis=2) > 1.6 / classes
    labels = np.where(sure, probabilities.argmax(axis=2), REJECTED)
    return tuning_data(opinions_of(probabilities, labels, summaries, features), truth)
