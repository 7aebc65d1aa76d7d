"""Features, mixtures and SVMs beside librosa and scikit-learn, each on one core."""

import warnings
from dataclasses import replace

import numpy as np
import soundfile
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from benchmarks.peers.features import RATE, four_features
from benchmarks.speed.measure import call, versus, versus_heading
from polyfuse.audio import Waveform
from polyfuse.core import Frames, TrainingData
from polyfuse.core.parts import find_part
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.verification.detection import Costs, detect

USUAL = "mel-cepstrum(window=25,hop=10,loudness-range=30,deltas=true)"
LEI = load_recipe(Registry(), "lei2006").study.features[0]
# The slowest peers take time in step with the work, so they are given a part of it.
PEER_FRAMES, PEER_SPEAKERS = 1000, 6


def run(inputs):
    warnings.simplefilter("ignore")
    versus_heading()
    features(inputs.speech)
    train, test = (speakers(inputs.speech / split, USUAL) for split in ("train", "test"))
    mixtures(train, test)
    adapted_mixtures(train, test)
    machines(inputs.speech)
    detection()


def build(kind, text):
    return find_part(Registry(), kind, text).new()


def sounds(folder):
    return [soundfile.read(path, dtype="float32")[0] for path in sorted(folder.rglob("*.flac"))]


def speakers(folder, feature):
    """Return a feature of every recording, labelled by speaker."""
    extractor, own = (
        build("extractor", feature),
        [sounds(each) for each in sorted(folder.iterdir())],
    )
    frames = [extractor.extract(Waveform(each, RATE)).values for files in own for each in files]
    labels = np.repeat(np.arange(len(own)), list(map(len, own)))
    return TrainingData(Frames.stack(frames), labels, tuple(map(str, range(len(own)))))


def features(speech):
    extractors = [build("extractor", name) for name in four_features(sounds(speech / "tune")[0])]

    def ours(recordings):
        waveforms = (Waveform(samples, RATE) for samples in recordings)
        return [[extractor.extract(each) for extractor in extractors] for each in waveforms]

    every = sounds(speech / "train")
    for size, chosen in (("one recording", every[:1]), ("all of `train`", every)):
        theirs = call(lambda recordings: list(map(four_features, recordings)), chosen)
        versus(f"The four features, {size}", call(ours, chosen), "librosa", theirs)


def mixture(components, steps):
    """scikit-learn's, with as many EM steps as ours."""
    return GaussianMixture(
        components, covariance_type="diag", max_iter=steps, tol=0, random_state=0
    )


def mixtures(train, test):
    ours = call(build("classifier", "gmm").fit, train)
    theirs = call(lambda: [mixture(32, 10).fit(values) for values in train.by_class()], repeat=1)
    versus("GMM: training 30 speakers", ours, "`GaussianMixture`, as many steps", theirs)
    usual = GaussianMixture(32, covariance_type="diag", random_state=0)
    converged = call(lambda: [usual.fit(values) for values in train.by_class()], repeat=1)
    versus("The same", ours, "`GaussianMixture`, its defaults", converged)
    scoring(ours.result, theirs.result, test, "GMM")


def scoring(ours, theirs, test, name):
    for size, frames in (("one recording", test.frames.take([0])), ("`test`", test.frames)):
        peer = call(lambda v: [each.score_samples(v) for each in theirs], frames.values, repeat=1)
        versus(f"{name}: scoring {size}", call(ours.score, frames), "`score_samples`", peer)


def adapted_mixtures(train, test):
    def adapt_each():
        frames = np.random.default_rng(0).permutation(train.frames.values)[: 300 * 128]
        background, models = mixture(128, 6).fit(frames), []
        for values in train.by_class():
            shares, own = background.predict_proba(values), mixture(128, 6)
            vars(own).update(vars(background))
            own.means_ = (shares.T @ values + 8 * own.means_) / (shares.sum(axis=0)[:, None] + 8)
            models.append(own)
        return models

    ours, theirs = call(build("classifier", "gmm-ubm").fit, train), call(adapt_each, repeat=1)
    versus("UBM: training, and adapting 30 speakers", ours, "`GaussianMixture`", theirs)
    scoring(ours.result, theirs.result, test, "UBM")


def machines(speech):
    train, test, others = (speakers(speech / s, LEI) for s in ("train", "test", "background"))
    ours = call(build("classifier", "svm-bagging").fit, replace(train, background=others), repeat=1)
    ensemble, classes = ours.result, train.by_class()

    def scaled(values):
        return (values - ensemble.centre_) / ensemble.scale_

    def machine(positives):
        rows = np.concatenate([positives, ensemble.pool_])
        peer = SVC(C=ensemble.cost, gamma=ensemble.gamma_, class_weight="balanced")
        return peer.fit(rows, np.arange(len(rows)) < len(positives))

    def fit_speaker(values):
        cells = KMeans(8, random_state=0).fit_predict(values)
        for subset in (values[cells == cell] for cell in range(8)):
            centres = KMeans(min(100, len(subset)), random_state=0).fit(subset).cluster_centers_
            outputs = machine(centres).decision_function(np.vstack([subset, ensemble.probes_]))
            LogisticRegression().fit(outputs[:, None], np.arange(len(outputs)) < len(subset))

    theirs = call(lambda: [fit_speaker(scaled(v)) for v in classes[:PEER_SPEAKERS]], repeat=1)
    theirs = replace(theirs, seconds=theirs.seconds * len(classes) / PEER_SPEAKERS)
    versus("SVM ensembles: training 240 machines", ours, "`KMeans`, `SVC`, Platt", theirs)

    places = list(np.ndindex(ensemble.sizes_.shape))
    bare = call(
        lambda: [machine(ensemble.vectors_[at][: int(ensemble.sizes_[at])]) for at in places],
        repeat=1,
    )
    versus("The same", ours, "`SVC.fit` alone, given our centres", bare)
    part = test.frames.values[:PEER_FRAMES]
    theirs = call(lambda: [peer.decision_function(scaled(part)) for peer in bare.result], repeat=1)
    gap = np.abs(ensemble.outputs(part).reshape(len(places), -1) - theirs.result).max()
    theirs = replace(theirs, seconds=theirs.seconds * len(test.frames.values) / PEER_FRAMES)
    peer = f"`SVC.decision_function`, equal to {gap:.0e}"
    versus(
        "SVM ensembles: scoring `test`", call(ensemble.score, test.frames, repeat=1), peer, theirs
    )


def detection():
    rng = np.random.default_rng(0)
    is_target = rng.random(1_000_000) < 0.1
    scores = rng.normal(3 * is_target, 1)
    theirs = call(scoreslabels_2_eer_cllr_mincllr, scores, is_target.astype(int))
    versus(
        "Figures for a million trials", call(detect, scores, is_target, Costs()), "llreval", theirs
    )
