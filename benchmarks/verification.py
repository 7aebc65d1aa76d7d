"""Times SVM scoring beside scikit-learn's, and the detection figures beside llreval's.

python benchmarks/verification.py SPEECH_FOLDER
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import polyfuse
from polyfuse.audio import Recording
from polyfuse.core import Frames
from polyfuse.core.registry import Registry
from polyfuse.core.verification.detection import Costs, detect
from polyfuse.storage.database import Store
from polyfuse.storage.models import load_model

# scikit-learn's time grows in step with the frames, so it is given a part of them.
PEER_FRAMES = 1000


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def trained_member(speech):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "polyfuse.db"
        polyfuse.train(speech / "manifest.csv", name="lei", recipe="lei2006", store=store)
        return load_model(Store(store), "lei", Registry()).model.members[0]


def peers_of(ensemble):
    """Fit scikit-learn's own machine to the rows of each of ours."""
    for label, machine in np.ndindex(ensemble.sizes_.shape):
        positives = ensemble.vectors_[label, machine, : int(ensemble.sizes_[label, machine])]
        rows = np.concatenate([positives, ensemble.pool_])
        peer = SVC(C=ensemble.cost, gamma=ensemble.gamma_, class_weight="balanced")
        yield peer.fit(rows, np.arange(len(rows)) < len(positives))


def compare_scoring(speech):
    member = trained_member(speech)
    ensemble, extractor = member.classifier, member.pair.feature.new()
    pieces = (
        piece for path in (speech / "test").rglob("*.flac") for _, piece in Recording(path).pieces()
    )
    frames = Frames.stack([extractor.extract(piece).values for piece in pieces])
    peers, part = list(peers_of(ensemble)), frames.values[:PEER_FRAMES]
    scaled = (part - ensemble.centre_) / ensemble.scale_
    with threadpool_limits(1):
        _, ours = timed(ensemble.score, frames)
        expected, theirs = timed(lambda: [peer.decision_function(scaled) for peer in peers])
    theirs *= len(frames.values) / PEER_FRAMES
    gap = np.abs(ensemble.outputs(part).reshape(len(peers), -1) - expected).max()
    print(f"{len(peers)} machines on {len(frames.values):,} frames, one core: {ours:.1f} s")
    print(f"SVC.decision_function: {theirs:.0f} s, {theirs / ours:.0f} times as long")
    print(f"The largest difference, with each solved to libsvm's default tolerance: {gap:.1e}")


def compare_detection():
    rng = np.random.default_rng(0)
    is_target = rng.random(1_000_000) < 0.1
    scores = rng.normal(3 * is_target, 1)
    _, ours = timed(detect, scores, is_target, Costs())
    _, theirs = timed(scoreslabels_2_eer_cllr_mincllr, scores, is_target.astype(int))
    print(f"A million trials: {ours:.2f} s; llreval: {theirs:.2f} s")


if __name__ == "__main__":
    compare_scoring(Path(sys.argv[1]))
    compare_detection()
