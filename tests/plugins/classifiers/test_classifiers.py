import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.metrics import log_loss
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier

from polyfuse.core import Frames
from polyfuse.plugins.classifiers.clustering import codebook
from polyfuse.plugins.classifiers.mixtures import improve_mixture, start_mixture
from tests.helpers import build, training_data

CLASSIFIERS = ["distance", "vq(codewords=4)", "mlp", "gmm(components=4)"]


def blobs(seed, frames=300):
    """Three classes, each of four clusters in five dimensions."""
    centres = np.random.default_rng(0).normal(0, 2, (3, 4, 5))
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(own, frames) + rng.normal(size=(frames, 5)) for own in centres]
    return [values.astype(np.float32) for values in drawn]


def fitted(text, classes=None):
    return build("classifier", text).fit(training_data(classes or blobs(1)))


def test_distance_is_eq_37():
    samples = blobs(2, frames=40)
    means = [sample.mean(axis=0) for sample in samples]
    expected = np.hstack(
        [
            cdist(means, [c.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(c.T, ddof=0)))
            ** 2
            for c in blobs(1)
        ]
    )
    classifier = fitted("distance")
    scores = classifier.score(Frames.stack(samples))
    np.testing.assert_allclose(-scores, expected, rtol=1e-3)
    shares = (1 / expected) / (1 / expected).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(classifier.probabilities(scores), shares, rtol=1e-3)


@pytest.mark.parametrize("kind", ["own", "pooled"])
def test_vq_is_eq_39_and_40(kind):
    classifier, sample = fitted(f"vq(codewords=6,covariance={kind})"), blobs(2)[0]
    covariances = np.array([np.cov(c.T, ddof=0) for c in blobs(1)])
    if kind == "pooled":
        covariances[:] = covariances.mean(axis=0)
    words = classifier.codebooks_ @ np.linalg.inv(classifier.whiteners_) + classifier.centre_
    expected = [
        (cdist(sample, own, "mahalanobis", VI=np.linalg.inv(c)) ** 2).min(axis=1).mean()
        for own, c in zip(words, covariances, strict=True)
    ]
    np.testing.assert_allclose(-classifier.score(Frames.stack([sample]))[0], expected, rtol=1e-3)


@pytest.mark.parametrize("size", [1, 5, 16])
def test_codebooks_are_about_as_good_as_k_means(size):
    values = np.concatenate(blobs(1))
    distortion = cdist(values, codebook(values, size), "sqeuclidean").min(axis=1).sum()
    assert distortion < 1.15 * KMeans(size, n_init=3, random_state=0).fit(values).inertia_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_steps_match_scikit_learn():
    values = np.concatenate(blobs(1, frames=900))
    start = start_mixture(values, 6, floor=0.01)
    reference = GaussianMixture(
        6,
        covariance_type="diag",
        max_iter=5,
        tol=0,
        reg_covar=0.01,
        weights_init=start.weights / start.weights.astype(float).sum(),
        means_init=start.means,
        precisions_init=1 / start.variances,
        random_state=0,
    ).fit(values.astype(float))
    found = improve_mixture(start, values, steps=5, floor=0.01)
    np.testing.assert_allclose(found.weights, reference.weights_, atol=1e-4)
    np.testing.assert_allclose(found.means, reference.means_, atol=1e-3)
    np.testing.assert_allclose(found.variances, reference.covariances_, atol=1e-3)


def test_gmm_scores_are_mean_log_likelihoods():
    classifier, sample = fitted("gmm(components=4)"), blobs(2)[1]
    expected = []
    for k in range(3):
        mixture = GaussianMixture(4, covariance_type="diag")
        mixture.weights_, mixture.means_ = classifier.weights_[k], classifier.means_[k]
        mixture.precisions_cholesky_ = classifier.variances_[k] ** -0.5
        expected.append(mixture.score((sample - classifier.centre_) / classifier.scale_))
    scores = classifier.score(Frames.stack([sample]))
    np.testing.assert_allclose(scores[0], expected, rtol=1e-4)
    np.testing.assert_allclose(classifier.probabilities(scores)[0], softmax(expected), atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_mlp_learns_as_well_as_scikit_learn():
    labels, unseen = np.repeat(range(3), 300), np.concatenate(blobs(2))
    reference = MLPClassifier((32,), "tanh", random_state=0).fit(np.concatenate(blobs(1)), labels)
    found = fitted("mlp").score_frames(unseen)
    assert (found.argmax(axis=1) == labels).mean() > reference.score(unseen, labels) - 0.02
    assert log_loss(labels, found) < 1.1 * log_loss(labels, reference.predict_proba(unseen))


def test_mlp_chooses_a_size_that_can_do_the_job():
    assert fitted("mlp(hidden=[1,12],epochs=10)").layers_[0].shape == (5, 12)


def test_mlp_does_not_favour_whoever_talked_most():
    rng = np.random.default_rng(0)
    classifier = fitted("mlp", [rng.normal(size=(5000, 2)), rng.normal(size=(500, 2))])
    scores = classifier.score(Frames.stack([rng.normal(size=(500, 2))]))
    np.testing.assert_allclose(scores, 0.5, atol=0.05)


@pytest.mark.parametrize("text", CLASSIFIERS)
def test_a_score_does_not_depend_on_the_batch(text):
    classifier, samples = fitted(text), blobs(2, frames=400)
    together = classifier.score(Frames.stack([samples[0] * 1e6, *samples]))[1:]
    alone = [classifier.score(Frames.stack([sample]))[0] for sample in samples]
    np.testing.assert_allclose(together, alone, rtol=1e-4, atol=1e-6)
    assert together.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("text", [*CLASSIFIERS, "vq(covariance=own)", "gmm"])
def test_constant_and_repeated_frames_give_probabilities(text):
    classes = [np.ones((40, 3), "f"), np.tile(np.float32([[1, 2, 0], [1, 0, 2]]), (20, 1))]
    classifier = fitted(text, classes)
    probabilities = classifier.probabilities(classifier.score(Frames.stack(classes)))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert probabilities[0].argmax() == 0
