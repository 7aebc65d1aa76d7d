"""The reference for plugin authors is complete, and its examples keep their contracts."""

import dataclasses
import re

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from polyfuse.core import Frames, Opinions, TrainingData, TuningData
from polyfuse.testing import check_classifier, check_combiner
from tests.helpers import ROOT, opinions_saying, training_data, tuning_data

PAGE = (ROOT / "docs" / "plugins.md").read_text()


def section(title):
    return PAGE.partition(f"\n### {title}\n")[2].partition("\n##")[0]


def example(title, name):
    names = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", section(title), re.DOTALL)[1], names)
    return names[name]


@pytest.mark.parametrize("kind", [Frames, TrainingData, Opinions, TuningData])
def test_every_field_and_method_has_its_entry(kind):
    first_cells = re.findall(r"^\| (.*?) \|", section(f"`{kind.__name__}`"), re.MULTILINE)
    names = {*(field.name for field in dataclasses.fields(kind)), *vars(kind)}
    public = {name for name in names if not name.startswith("_")}
    assert set(re.findall(r"`(\w+)", " ".join(first_cells))) == public


def test_the_combiner_learns_whom_to_believe():
    combiner = example("A combiner that learns", "ByAccuracy")
    check_combiner(combiner)
    truth = np.arange(20) % 2
    opinions = opinions_saying([truth, 1 - truth, 1 - truth], classes=2)
    support = combiner().fit(tuning_data(opinions, truth)).support(opinions)
    np.testing.assert_array_equal(support.argmax(axis=1), truth)


def test_the_scikit_learn_model_gives_scikit_learns_probabilities():
    classifier = example("A scikit-learn model", "NaiveBayes")
    check_classifier(classifier)
    rng = np.random.default_rng(0)
    data = training_data([rng.normal(k, k + 1, (20 + 10 * k, 3)) for k in range(3)])
    values, fitted = data.frames.values, classifier().fit(data)
    expected = GaussianNB().fit(values, data.frame_labels).predict_proba(values)
    found = fitted.probabilities(fitted.score_frames(values))
    np.testing.assert_allclose(found, expected, atol=1e-5)
