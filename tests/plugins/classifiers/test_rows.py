import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from polyfuse.core import DataError, Frames, TrainingData
from polyfuse.plugins.classifiers import svm
from polyfuse.storage.state import pack
from tests.helpers import build

NAMES = ["svm", "logistic-regression", "lda", "knn"]


def rows(values):
    return Frames.stack(np.asarray(values)[:, None])


def table(classes=4, samples=300):
    values, labels = make_classification(
        samples, 8, n_informative=6, n_redundant=0, n_classes=classes, random_state=0
    )
    return (values * 10.0 ** np.arange(-3, 5)).astype(np.float32), labels


def fitted(text, values, labels, classes=None, columns=""):
    names = tuple(classes or map(str, range(max(labels) + 1)))
    data = TrainingData(rows(values), np.asarray(labels), names, columns=tuple(columns))
    return build("classifier", text).fit(data)


def probabilities(classifier, values):
    return classifier.probabilities(classifier.score(rows(values)))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("logistic-regression(cost=0.3)", LogisticRegression(C=0.3)),
        ("lda(shrinkage=0.2)", LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2)),
    ],
)
def test_linear_probabilities_match_scikit_learn(text, reference, classes):
    values, labels = table(classes)
    expected = reference.fit(scale(values.astype(float)), labels).predict_proba(
        scale(values.astype(float))
    )
    found = probabilities(fitted(text, values, labels), values)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("whole_kernel", [0, 4000])
@pytest.mark.parametrize("classes", [2, 4])
def test_svm_margins_match_scikit_learn(classes, whole_kernel, monkeypatch):
    monkeypatch.setattr(svm, "_WHOLE_KERNEL", whole_kernel)
    values, labels = table(classes)
    scaled = scale(values.astype(float))
    reference = SVC(C=2, decision_function_shape="ovo").fit(scaled, labels)
    margins = fitted("svm(cost=2,gamma=1)", values, labels).margins(scaled)
    found = -margins[:, 0, 1] if classes == 2 else margins[:, *np.triu_indices(classes, 1)]
    np.testing.assert_allclose(found, reference.decision_function(scaled), atol=5e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_probabilities_are_nearly_as_good_as_calibrated_ones(classes):
    values, labels = table(classes, 900)
    scaled = scale(values.astype(float))
    reference = CalibratedClassifierCV(SVC(), ensemble=False).fit(scaled[:400], labels[:400])
    found = probabilities(fitted("svm", values[:400], labels[:400]), values[400:])
    expected = log_loss(labels[400:], reference.predict_proba(scaled[400:]))
    assert log_loss(labels[400:], found) < 1.15 * expected


def test_knn_votes_match_scikit_learn():
    values, labels = table()
    queries = np.random.default_rng(0).normal(size=(50, 8))
    reference = KNeighborsClassifier(7, weights="distance").fit(scale(values.astype(float)), labels)
    found = fitted("knn(neighbours=7)", values, labels).votes(queries)
    np.testing.assert_allclose(found, reference.predict_proba(queries), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_of_many_frames_scores_their_mean(name):
    values, labels = table()
    classifier = fitted(name, values, labels)
    whole = classifier.score(Frames.stack([values[:9], values[9:11]]))
    np.testing.assert_allclose(whole[0], classifier.score(rows(values[:9])).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("labels", [[0, 1, 3], [0, 1, 1], [2, 2, 2]])
def test_classes_may_have_two_rows_or_one_or_none(name, labels):
    values = np.array([[0, 0, 7], [5, 0, 7], [5, 0.5, 7]])
    found = probabilities(fitted(name, values, labels, classes="abcd"), values)
    assert found.argmax(axis=1).tolist() == labels
    assert found[:, np.setdiff1d(range(4), labels)].max() < 1e-6


def test_thinning_caps_the_rows_and_keeps_the_priors():
    noise, labels = np.random.default_rng(0).normal(size=(2000, 1)), np.repeat([0, 1], [1900, 100])
    assert np.bincount(fitted("knn(rows=300)", noise, labels).labels_).tolist() == [200, 100]
    found = probabilities(fitted("lda(rows=300)", noise, labels), noise)
    assert found[:, 0].mean() == pytest.approx(0.95, abs=0.01)


def test_stored_classifiers_score_without_scikit_learn_or_scipy():
    values, labels = table()
    states = {name: fitted(name, values, labels).state() for name in NAMES}
    expected = {name: fitted(name, values, labels).score(rows(values)) for name in NAMES}
    Path("saved").write_bytes(pack([states, expected, values]))
    script = """
import sys, numpy as np
sys.modules["sklearn"] = sys.modules["scipy"] = None
from polyfuse.core import Frames
from polyfuse.core.parts import Registry, find_part
from polyfuse.storage.state import unpack
states, expected, values = unpack(open("saved", "rb").read())
for name, state in states.items():
    classifier = find_part(Registry(), "classifier", name).new().restore(state, 1)
    assert np.allclose(classifier.score(Frames.stack(values[:, None])), expected[name])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_scores_matches_columns_by_name_and_ignores_others():
    values = [[0.2, 0.2, 0.6], [0, 1, 0], [1, 0, 0]]
    found = probabilities(fitted("scores", values, [0, 1, 1], "ab", columns="bza"), values)
    np.testing.assert_allclose(found, [[0.75, 0.25], [0.5, 0.5], [0, 1]], atol=1e-6)


def test_scores_passes_logits_through():
    values, labels = table()
    model = LogisticRegression().fit(scaled := scale(values.astype(float)), labels)
    logits = model.decision_function(scaled)[:, ::-1]
    found = probabilities(fitted("scores(kind=logit)", logits, labels, columns="3210"), logits)
    np.testing.assert_allclose(found, model.predict_proba(scaled), atol=1e-5)


def test_a_label_is_believed_as_often_as_it_was_right():
    said = [[0, 1], [0, 1], [1, 0], [1, 0], [0, 0]]
    classifier = fitted("scores(kind=label)", said, [0, 0, 1, 2, 2], "abc", columns="ba")
    assert classifier.reads_labels()
    expected = np.array([[4, 1, 1], [1, 4, 1], [2, 2, 2]]) / 6
    np.testing.assert_allclose(probabilities(classifier, said)[::2], expected)


@pytest.mark.parametrize(
    ("text", "values", "columns", "message"),
    [
        ("scores", [[0.5, 0.5]], "ax", "no column for the class 'b'. The columns are a, x"),
        ("scores", [[70, 30]], "ab", r"finds 70\. .*kind=logit"),
        ("scores(kind=label)", [[1, 0]], "xy", r"No label in the table \(x, y\) is a class"),
    ],
)
def test_scores_refuses_a_table_that_is_not_what_it_was_told(text, values, columns, message):
    with pytest.raises(DataError, match=message):
        fitted(text, values, [0], "ab", columns)


@pytest.mark.parametrize(("row", "message"), [([-2, 1], "finds -2"), ([1, 0, 0], "is given 3")])
def test_scores_checks_new_rows_too(row, message):
    with pytest.raises(DataError, match=message):
        fitted("scores", [[1, 0]], [0], "ab", "ab").score(rows([row]))
