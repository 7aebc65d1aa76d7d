from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import SVC

from polyfuse.core import Frames
from polyfuse.plugins.classifiers import svm_ensembles
from tests.helpers import build, training_data


def voices(seed, count, frames=600):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 1, (count, 5, 6))
    return [(rng.choice(own, frames) + rng.normal(size=(frames, 6))).astype("f") for own in centres]


CLASSES, UNSEEN = zip(*(np.split(v, [400]) for v in voices(0, 3)), strict=True)
DATA = replace(training_data(CLASSES), background=training_data(voices(1, 12)))


def standardised(ensemble, values):
    return (values - ensemble.centre_) / ensemble.scale_


@pytest.mark.parametrize("name", ["svm-bagging", "svm-boosting"])
def test_each_machine_is_the_svm_of_its_positives_against_the_whole_pool(name, monkeypatch):
    monkeypatch.setattr("polyfuse.plugins.classifiers.kernel_machines._TOLERANCE", 1e-6)
    ensemble = build("classifier", f"{name}(machines=3)").fit(DATA)
    outputs = ensemble.outputs(UNSEEN[0])
    for label, machine in zip(*np.nonzero(ensemble.sizes_), strict=True):
        positives = ensemble.vectors_[label, machine, : int(ensemble.sizes_[label, machine])]
        rows = np.concatenate([positives, ensemble.pool_])
        reference = SVC(C=2, gamma=ensemble.gamma_, class_weight="balanced", tol=1e-6)
        reference.fit(rows, np.arange(len(rows)) < len(positives))
        expected = reference.decision_function(standardised(ensemble, UNSEEN[0]))
        np.testing.assert_allclose(outputs[label, machine], expected, atol=1e-4)


def test_the_two_scorings_are_eq_8_and_eq_10_to_13():
    ensemble = build("classifier", "svm-bagging(machines=4)").fit(DATA)
    outputs, sample = ensemble.outputs(UNSEEN[1]), Frames.stack([UNSEEN[1]])
    assert ensemble.sizes_.sum(axis=1).tolist() == [400] * 3
    sigmoids = (ensemble.sigmoids_ + ensemble.sigmoids_.mean(axis=(0, 1))) / 2
    shares = expit(outputs * sigmoids[:, :, :1] + sigmoids[:, :, 1:])
    expected = np.log((shares * ensemble.sizes_[:, :, None] / 400).sum(axis=1)).mean(axis=1)
    np.testing.assert_allclose(ensemble.score(sample)[0], expected, rtol=1e-4)
    assert expected.argmax() == 1
    ensemble.scoring = "distance"
    np.testing.assert_allclose(
        ensemble.score(sample)[0], outputs.max(axis=1).mean(axis=1), rtol=1e-4
    )


def test_boosting_trains_on_what_every_earlier_machine_missed():
    ensemble = build("classifier", "svm-boosting(machines=12)").fit(DATA)
    missed = np.cumprod(ensemble.outputs(CLASSES[0])[0] < 0, axis=0).sum(axis=1)
    used = ensemble.sizes_[0] > 0
    assert ensemble.sizes_[0, used].tolist() == [400, *missed[used][:-1]]
    assert missed[used][-1] == 0


def test_with_one_machine_both_ensembles_are_the_same():
    one, other = (
        kind(machines=1).fit(DATA) for kind in (svm_ensembles.Bagging, svm_ensembles.Boosting)
    )
    np.testing.assert_array_equal(one.score_frames(UNSEEN[0]), other.score_frames(UNSEEN[0]))


def test_without_a_background_a_class_is_not_its_own_impostor():
    ensemble = build("classifier", "svm-bagging(machines=2)").fit(training_data(CLASSES))
    weighs = ensemble.negatives_.reshape(3, 2, 3, 100).any(axis=(1, 3))
    assert (weighs == ~np.eye(3, dtype=bool)).all()
    assert ensemble.score(Frames.stack(UNSEEN)).argmax(axis=1).tolist() == [0, 1, 2]
    assert not ensemble.can_enroll()
