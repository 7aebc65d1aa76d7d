"""Fusion as a scikit-learn estimator."""

# ruff: noqa: N803 - scikit-learn's interface names the samples X.

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import Bunch, check_array, check_consistent_length, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from polyfuse.core import REJECTED, Combiner, Floats, Ints, Opinions, TuningData, normalise
from polyfuse.core.fusion import NO_FOLD, Fusion, tune_fusion
from polyfuse.core.parts import Part, find_part
from polyfuse.core.registry import Registry
from polyfuse.core.selection import choose_combiner
from polyfuse.core.thresholds import Goal
from polyfuse.estimator_members import EstimatorMember, opinions_from, rows_of


class FusionClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Combines classifiers that each see their own columns or view.

    Args:
        estimators: A list of `(name, estimator)` or `(name, estimator, columns)`. Wrap an
            estimator in `sklearn.frozen.FrozenEstimator` if it is already fitted.
        combiner: A registered combiner with any settings, or "auto".
        cv: The number of folds for out-of-fold opinions, or a splitter.
        reliability: Reject until this percentage of the answers is right.
        max_reject: Or reject at most this percentage of the samples.
        reject_label: What `predict` gives for a rejection. By default -1, or "unsure" for text.
        n_jobs: How many members to fit at once.
        random_state: Seeds the folds and the combiner.

    Attributes:
        classes_: The labels.
        named_estimators_: The fitted members, by name.
        combiner_: The name of the combiner in use.
        threshold_: The support that an answer needs; None with no reject option.
    """

    def __init__(
        self,
        estimators: Any,
        *,
        combiner: str = "mean",
        cv: Any = 5,
        reliability: float | None = None,
        max_reject: float | None = None,
        reject_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimators = estimators
        self.combiner = combiner
        self.cv = cv
        self.reliability = reliability
        self.max_reject = max_reject
        self.reject_label = reject_label
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the members, and the combiner on their out-of-fold opinions.

        Samples with the same value in `groups` stay in one fold.
        """
        members = self._checked_members()
        registry = Registry()
        part = None if self.combiner == "auto" else find_part(registry, "combiner", self.combiner)
        goal = Goal(reliability=self.reliability, max_reject=self.max_reject)
        views = self._views(members, X, reset=True)
        y = self._learn_classes(members, y)
        check_consistent_length(*views, y, groups)
        self.members_ = self._fitted(members, views, y)
        for member, view in zip(self.members_, views, strict=True):
            member.require_readable(view, y)
        self.named_estimators_ = Bunch(**{m.name: m.estimator for m in self.members_})
        self.threshold_: float | None = None
        if part and part.component.fit is Combiner.fit and not self._rejects():
            self.fusion_ = Fusion(part, part.new())  # Nothing needs out-of-fold opinions.
        else:
            summaries = part is None or part.component.uses_summaries
            data, folds = self._tuning_data(members, views, y, groups, summaries)
            self._tune(part or choose_combiner(registry, data, folds), data, folds, goal)
        self.combiner_ = self.fusion_.part.name
        return self

    def predict(self, X: Any) -> Any:
        """Return each sample's label, or `reject_label` where the reject option turns it down."""
        opinions = self._opinions(X)
        winners = self.fusion_.winners(opinions)
        if self.threshold_ is None:
            unseen = winners.best == REJECTED
            return self.classes_[np.where(unseen, self.class_prior_.argmax(), winners.best)]
        return self.answers_[winners.labels(self.threshold_)]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of the support; the priors where no member saw the sample."""
        opinions = self._opinions(X)
        support = self.fusion_.support(opinions)
        tiebreak = opinions.mean_probabilities()
        # Negative support is shifted and not cut off, and a trace of the mean breaks ties, so
        # that the largest share is always the class that `predict` names.
        support -= support.min(axis=1, keepdims=True).clip(max=0)
        shares = normalise(support + 1e-12 * tiebreak)
        return np.where(tiebreak.any(axis=1, keepdims=True), shares, self.class_prior_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also each member as `name` and `name__parameter`."""
        params: dict[str, Any] = super().get_params(deep=deep)
        for member in self._members() if deep else []:
            own = member.estimator.get_params(deep=True)
            params |= {member.name: member.estimator}
            params |= {f"{member.name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces its estimator, and keeps its columns."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(member.name in params for member in self._members()):
            self.estimators = [
                (name, params.pop(name, estimator), *columns)
                for name, estimator, *columns in self.estimators
            ]
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = [get_tags(member.estimator).input_tags for member in self._members()]
        tags.input_tags.allow_nan = all(each.allow_nan for each in inputs)
        tags.input_tags.sparse = all(each.sparse for each in inputs)
        return tags

    def _members(self) -> list[EstimatorMember]:
        """Return no members if `estimators` is malformed, since only `fit` may complain."""
        try:
            members = [EstimatorMember(*entry) for entry in self.estimators]
        except TypeError:
            return []
        sound = all(isinstance(m.name, str) and hasattr(m.estimator, "fit") for m in members)
        return members if sound else []

    def _checked_members(self) -> list[EstimatorMember]:
        if not (members := self._members()):
            raise ValueError(
                "estimators must list (name, estimator) or (name, estimator, columns)."
            )
        names = [*self.get_params(deep=False), *(member.name for member in members)]
        if bad := [name for name in names if names.count(name) > 1 or "__" in name]:
            raise ValueError(f"The name '{bad[0]}' is taken, or has '__' in it. Choose another.")
        return members

    def _rejects(self) -> bool:
        return self.reliability is not None or self.max_reject is not None

    def _views(self, members: list[EstimatorMember], X: Any, reset: bool) -> list[Any]:
        # What the values may be is for each member to say.
        lax = {"dtype": None, "ensure_all_finite": False, "accept_sparse": "csr"}
        if isinstance(X, Mapping) and not hasattr(X, "tocsr"):
            views = [member.view(X) for member in members]
            check_consistent_length(*views)
            lax |= {"ensure_2d": False, "allow_nd": True}
            return [view if hasattr(view, "iloc") else check_array(view, **lax) for view in views]
        data = validate_data(self, X, reset=reset, skip_check_array=hasattr(X, "iloc"), **lax)
        return [member.view(data) for member in members]

    def _learn_classes(self, members: list[EstimatorMember], y: Any) -> Any:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        for member in members:
            member.require_related_classes(y)
        frozen = (member.frozen_classes() for member in members)
        self.classes_ = unique_labels(y, *(classes for classes in frozen if classes is not None))
        if len(self.classes_) < 2:
            raise ValueError("Fusion needs at least two classes, and y has 1 class.")
        counts = np.bincount(np.searchsorted(self.classes_, y), minlength=len(self.classes_))
        self.class_prior_ = normalise(counts)
        if self._rejects():
            self.answers_ = _with_reject_label(self.classes_, self.reject_label)
        return y

    def _fitted(
        self, members: list[EstimatorMember], views: list[Any], y: Any
    ) -> list[EstimatorMember]:
        jobs = (delayed(m.fitted)(view, y) for m, view in zip(members, views, strict=True))
        return list(Parallel(n_jobs=self.n_jobs)(jobs))

    def _probabilities(self, members: list[EstimatorMember], views: list[Any]) -> Floats:
        both = zip(members, views, strict=True)
        return np.stack([member.probabilities(view, self.classes_) for member, view in both])

    def _opinions(self, X: Any) -> Opinions:
        check_is_fitted(self, "fusion_")
        views = self._views(self.members_, X, reset=False)
        probabilities = self._probabilities(self.members_, views)
        summarised = views if self.fusion_.combiner.uses_summaries else None
        return opinions_from(probabilities, self.classes_, list(self.named_estimators_), summarised)

    def _tuning_data(
        self, members: list[EstimatorMember], views: list[Any], y: Any, groups: Any, summaries: bool
    ) -> tuple[TuningData, Ints]:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        truth = np.searchsorted(self.classes_, y)
        folds = np.full(len(y), NO_FOLD)
        probabilities = np.zeros((len(members), len(y), len(self.classes_)))
        for fold, (kept, held) in enumerate(_splits(self.cv, truth, groups, seed)):
            if (folds[held] != NO_FOLD).any():
                raise ValueError("cv must hold each sample out at most once, as KFold does.")
            fitted = self._fitted(members, [rows_of(view, kept) for view in views], y[kept])
            probabilities[:, held] = self._probabilities(fitted, [rows_of(v, held) for v in views])
            folds[held] = fold
        names = list(self.named_estimators_)
        opinions = opinions_from(probabilities, self.classes_, names, views if summaries else None)
        alike = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        used = np.flatnonzero(folds != NO_FOLD)
        return TuningData(opinions, truth, alike, seed).take(used), folds[used]

    def _tune(self, part: Part[Combiner], data: TuningData, folds: Ints, goal: Goal) -> None:
        if not self._rejects():
            self.fusion_ = Fusion.fit(part, data)
            return
        if len(np.unique(folds)) < 2:
            raise ValueError("The reject option needs a cv with at least two folds.")
        self.fusion_, outcome = tune_fusion(part, (), data, folds, goal)
        self.threshold_ = outcome.threshold
        if not goal.is_met(found := outcome.rates, len(outcome.truth)):
            warnings.warn(
                f"The reject option's goal is out of reach. The closest is a reliability of "
                f"{found.reliability or 0:.1f}% with {found.rejection:.1f}% rejected.",
                stacklevel=3,
            )


def _splits(cv: Any, truth: Ints, groups: Any, seed: int) -> list[tuple[Ints, Ints]]:
    if isinstance(cv, Integral):
        most = np.bincount(truth).max()
        if groups is not None:
            most = min(most, len(np.unique(groups)))
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = kind(min(int(cv), max(int(most), 2)), shuffle=True, random_state=seed)
    splits = check_cv(cv).split(np.zeros((len(truth), 1)), truth, groups)
    return [(kept, held) for kept, held in splits if len(held)]


def _with_reject_label(classes: Any, label: Any) -> Any:
    """Append the label, so that `REJECTED` indexes it."""
    is_text = isinstance(classes[0], str)
    label = ("unsure" if is_text else -1) if label is None else label
    if label in classes.tolist():
        raise ValueError(f"{label!r} is a class. Set reject_label to something else.")
    mixed = isinstance(label, str) != is_text
    return np.array([*classes.tolist(), label], dtype=object if mixed else None)
