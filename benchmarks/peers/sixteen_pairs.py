"""The 1997 paper's 16 pairs, with librosa and scikit-learn on their default settings.

Each frame is scored once, and segments are running sums. Nothing is stored.
"""

import sys
import warnings
from pathlib import Path

import librosa
import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers.features import RATE, four_features

TABLE_5 = ["distance:lpc", "vq:mel-cepstrum", "mlp:lpc-cepstrum", "gmm:mel-cepstrum"]


def load(folder):
    """Return each feature's frames, for each speaker."""
    speakers = [
        [four_features(librosa.load(path, sr=RATE)[0]) for path in sorted(own.rglob("*.flac"))]
        for own in sorted(folder.iterdir())
    ]
    return {n: [np.vstack([f[n] for f in files]) for files in speakers] for n in speakers[0][0]}


def segments(rows):
    sums = np.vstack([np.zeros(rows.shape[1]), rows.cumsum(axis=0, dtype=float)])
    return (sums[100:] - sums[:-100]) / 100


def whiteners(speakers):
    return [np.linalg.cholesky(np.linalg.inv(np.cov(frames.T))) for frames in speakers]


def shares(distances):
    return 1 / distances / (1 / distances).sum(axis=1, keepdims=True)


def distance(speakers):
    models = [
        (frames.mean(axis=0), w) for frames, w in zip(speakers, whiteners(speakers), strict=True)
    ]

    def score(frames):
        means = segments(frames)
        return shares(np.column_stack([(((means - m) @ w) ** 2).sum(axis=1) for m, w in models]))

    return score


def vq(speakers):
    both = zip(speakers, whiteners(speakers), strict=True)
    models = [(KMeans(32, random_state=0).fit(frames @ w), w) for frames, w in both]
    return lambda frames: shares(
        segments(np.column_stack([m.transform(frames @ w).min(axis=1) ** 2 for m, w in models]))
    )


def mlp(speakers):
    labels = np.repeat(np.arange(len(speakers)), [len(frames) for frames in speakers])
    model = make_pipeline(StandardScaler(), MLPClassifier([32], random_state=0))
    model.fit(np.vstack(speakers), labels)
    return lambda frames: segments(model.predict_proba(frames))


def gmm(speakers):
    models = [GaussianMixture(32, covariance_type="diag", random_state=0).fit(f) for f in speakers]
    return lambda frames: softmax(
        segments(np.column_stack([model.score_samples(frames) for model in models])), axis=1
    )


def main(speech):
    warnings.simplefilter("ignore")
    training = load(speech / "train")
    members = {
        f"{fit.__name__}:{name}": fit(speakers)
        for fit in (distance, vq, mlp, gmm)
        for name, speakers in training.items()
    }
    for split in ("tune", "test"):
        data = load(speech / split)
        said = {pair: list(map(score, data[pair.split(":")[1]])) for pair, score in members.items()}
        said["mean"] = [sum(each) for each in zip(*(said[pair] for pair in TABLE_5), strict=True)]
        for system, speakers in said.items():
            right = np.concatenate([rows.argmax(axis=1) == k for k, rows in enumerate(speakers)])
            print(split, system, f"{100 * right.mean():.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
