import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris, make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from polyfuse import FusionClassifier
from tests.helpers import REGISTRY, ROOT

ALL, TRUTH = make_classification(
    4000, 6, n_informative=6, n_redundant=0, n_classes=3, n_clusters_per_class=1, random_state=0
)
X, Y, NEW, NEW_Y = ALL[:300], TRUTH[:300], ALL[2000:], TRUTH[2000:]


def halves(left=slice(3), right=(3, 4, 5), **options):
    members = [("left", GaussianNB(), left), ("right", GaussianNB(), right)]
    return FusionClassifier(members, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("combiner", ["mean", "least-squares"])
def test_it_passes_scikit_learns_checks(combiner):
    members = [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]
    check_estimator(FusionClassifier(members, combiner=combiner, cv=2))


def test_the_mean_is_soft_voting():
    members = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    expected = VotingClassifier(members, voting="soft").fit(X, Y).predict_proba(NEW)
    np.testing.assert_allclose(FusionClassifier(members).fit(X, Y).predict_proba(NEW), expected)


@pytest.mark.parametrize("combiner", [*sorted(REGISTRY.names("combiner")), "auto"])
def test_every_combiner_works_and_probabilities_agree_with_labels(combiner):
    model = halves(combiner=combiner, cv=2).fit(X, Y)
    assert model.score(NEW, NEW_Y) > 0.55
    assert (model.predict_proba(NEW).argmax(axis=1) == model.predict(NEW)).all()


def test_arrays_frames_and_views_give_the_same_answer():
    expected = halves().fit(X, Y).predict_proba(X)
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(300)[::-1])
    views = {"one": X[:, :3].tolist(), "two": frame.iloc[:, 3:]}
    for model, data in [
        (halves(slice("a", "c"), ["d", "e", "f"]), frame),
        (halves(lambda table: list(table.columns[:3]), np.arange(6) > 2), frame),
        (halves("one", "two"), views),
    ]:
        np.testing.assert_allclose(model.fit(data, Y).predict_proba(data), expected)


def test_a_member_may_read_text():
    frame = pd.DataFrame({"words": np.array(["red", "green", "blue"])[Y], "noise": X[::-1, 0]})
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    members = [("text", reader, "words"), ("noise", GaussianNB(), ["noise"])]
    assert FusionClassifier(members, combiner="gated-pool").fit(frame, Y).score(frame, Y) == 1


@pytest.mark.parametrize(
    "member", [RidgeClassifier(), OutputCodeClassifier(GaussianNB(), random_state=0)]
)
@pytest.mark.parametrize("labels", [Y, Y == 1])
def test_members_need_no_probabilities(member, labels):
    found = FusionClassifier([("only", member)]).fit(X, labels).predict(NEW)
    assert (found == clone(member).fit(X, labels).predict(NEW)).all()


def test_a_sample_that_lacks_a_view_is_left_to_the_others():
    holed = X.copy()
    holed[:50, :3] = holed[0] = np.nan
    found = halves(combiner="least-squares").fit(holed, Y).predict_proba(holed)
    expected = GaussianNB().fit(X[1:, 3:], Y[1:]).predict_proba(X[1:50, 3:])
    np.testing.assert_allclose(found[1:50], expected, atol=1e-9)
    np.testing.assert_allclose(found[0], np.bincount(Y) / 300)


def test_frozen_members_are_not_fitted_again_and_keep_their_classes():
    known = GaussianNB().fit(NEW[:, :3], NEW_Y)
    model = FusionClassifier([("known", FrozenEstimator(known), slice(3))], combiner="knora")
    found = clone(model).fit(X[Y > 0], Y[Y > 0]).predict_proba(X)
    np.testing.assert_allclose(found, known.predict_proba(X[:, :3]), atol=1e-9)


IRIS, SPECIES = load_iris(return_X_y=True)
WRAPPERS = {
    "bare": lambda svc, y: svc,
    "pipeline": lambda svc, y: make_pipeline(StandardScaler(), svc),
    "search": lambda svc, y: GridSearchCV(make_pipeline(svc), {"svc__C": [1, 2]}, cv=2),
    "elimination": lambda svc, y: RFE(svc),
    "frozen": lambda svc, y: FrozenEstimator(make_pipeline(svc).fit(IRIS, y)),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("y", [SPECIES, SPECIES + (IRIS[:, 2] > 5.5)], ids=["three", "four"])
def test_an_svc_that_scores_pairs_gives_its_own_answers(wrapper, y):
    svc = SVC(kernel="linear", decision_function_shape="ovo")
    member = WRAPPERS[wrapper](svc, y)
    found = FusionClassifier([("svc", member)]).fit(IRIS, y).predict(IRIS)
    assert (found == clone(member).fit(IRIS, y).predict(IRIS)).all()
    assert svc.decision_function_shape == "ovo"


class HiddenPairs(ClassifierMixin, BaseEstimator):
    def fit(self, data, y):
        svc = SVC(decision_function_shape="ovo").fit(data, y)
        self.classes_ = svc.classes_
        self.predict = svc.predict
        self.decision_function = svc.decision_function
        return self


@pytest.mark.parametrize("y", [SPECIES, np.arange(150) // 30], ids=["three", "five"])
def test_other_scores_of_pairs_are_refused(y):
    with pytest.raises(ValueError, match="'own' does not give one score for each class"):
        FusionClassifier([("own", HiddenPairs())]).fit(IRIS, y).predict(IRIS)


@pytest.mark.parametrize("wrap", [lambda frozen: frozen, make_pipeline])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (SPECIES + 1, "classes 0, 1, 2, and y has 1, 2, 3"),
        (SPECIES.astype(str), "classes 0, 1, 2, and y has '0', '1', '2'"),
        (2 - SPECIES, "says 2 for 0, 0 for 2"),
    ],
)
def test_a_frozen_member_with_other_classes_is_refused(wrap, y, message):
    member = wrap(FrozenEstimator(GaussianNB().fit(IRIS, SPECIES)))
    with pytest.raises(ValueError, match=message):
        FusionClassifier([("old", member)]).fit(IRIS, y)


def test_a_frozen_member_may_be_useless_or_know_only_some_classes():
    data = np.c_[np.random.default_rng(0).normal(size=150), IRIS]
    members = [
        ("useless", FrozenEstimator(GaussianNB().fit(data[::-1, :1], SPECIES)), [0]),
        ("two", FrozenEstimator(GaussianNB().fit(IRIS[50:], SPECIES[50:])), slice(1, None)),
    ]
    model = FusionClassifier(members).fit(data, SPECIES)
    assert model.score(data[50:], SPECIES[50:]) > 0.9


def test_grid_search_reaches_members_inside_a_pipeline():
    grid = {
        "fusionclassifier__left": [KNeighborsClassifier()],
        "fusionclassifier__left__n_neighbors": [1, 15],
        "fusionclassifier__combiner": ["product"],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), halves()), grid, cv=2).fit(X, Y)
    best = search.best_estimator_[-1]
    assert (best.combiner_, best.named_estimators_.left.n_neighbors) == ("product", 15)
    assert best.named_estimators_.left.n_features_in_ == 3


def test_groups_keep_a_member_from_being_trusted_for_its_memory():
    groups = np.repeat(np.arange(100), 3)
    data = np.column_stack([groups, X[groups]])
    members = [("memory", KNeighborsClassifier(1), [0]), ("real", GaussianNB(), slice(1, None))]
    model = FusionClassifier(members, combiner="least-squares")
    assert model.fit(data, Y[groups]).fusion_.combiner.weights_[0] > 0.5
    assert model.fit(data, Y[groups], groups=groups).fusion_.combiner.weights_[0] < 0.2


def test_the_reliability_holds_on_new_data():
    said = halves(reliability=90).fit(ALL[:2000], TRUTH[:2000]).predict(NEW)
    assert 0.05 < (said == -1).mean() < 0.8
    assert (said == NEW_Y)[said != -1].mean() == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize(("label", "expected"), [(None, "unsure"), (0, 0)])
def test_rejections_are_limited_and_labelled(label, expected):
    names = np.array(["a", "b", "c"])
    model = halves(max_reject=10, reject_label=label).fit(ALL[:2000], names[TRUTH[:2000]])
    said = model.predict(NEW).tolist()
    assert set(said) == {"a", "b", "c", expected}
    assert said.count(expected) / len(said) < 0.15


def test_a_goal_out_of_reach_is_reported():
    with pytest.warns(UserWarning, match="out of reach"):
        halves(combiner="vote", reliability=100).fit(X, Y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FusionClassifier([GaussianNB()]), "estimators must list"),
        (FusionClassifier([("cv", GaussianNB())]), "'cv' is taken"),
        (halves(["a"]), "must be a DataFrame"),
        (halves(max_reject=5, reject_label=1), "1 is a class"),
        (halves(combiner="bayes", cv=ShuffleSplit(random_state=0)), "at most once"),
    ],
)
def test_mistakes_are_explained(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_the_documented_example_prints_what_the_page_says(capsys):
    page = (ROOT / "docs" / "scikit-learn.md").read_text()
    code, printed = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code)
    assert capsys.readouterr().out == printed
