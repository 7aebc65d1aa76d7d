"""Makes members of scikit-learn estimators: picks their columns and reads their opinions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from polyfuse.core import REJECTED, Bools, Floats, Ints, Opinions, softmax
from polyfuse.core.errors import listing

# A probability of zero must still have a logarithm.
_LEAST = 1e-9
_ROWS_TO_CHECK = 1000


@dataclass(frozen=True)
class EstimatorMember:
    """An estimator with its part of X: columns, the key of a view, or None for all."""

    name: str
    estimator: Any
    columns: Any = None

    def view(self, data: Any) -> Any:
        """Return what this member sees of the samples."""
        if isinstance(data, Mapping):
            if not isinstance(self.columns, str) or self.columns not in data:
                raise ValueError(f"'{self.name}' must name one of the views {list(data)}.")
            return data[self.columns]
        columns = self.columns(data) if callable(self.columns) else self.columns
        if columns is None:
            return data
        ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        by_name = any(isinstance(end, str) for end in ends)
        if hasattr(data, "iloc"):
            return (data.loc if by_name else data.iloc)[:, columns]
        if by_name:
            raise ValueError(f"'{self.name}' picks columns by name, so X must be a DataFrame.")
        return data[:, columns]

    def fitted(self, view: Any, labels: Any) -> "EstimatorMember":
        """Return a copy fitted to the samples that have the view."""
        seen = np.flatnonzero(present(view))
        estimator = clone(self.estimator).fit(rows_of(view, seen), labels[seen])
        return replace(self, estimator=_scoring_classes(estimator))

    def frozen_classes(self) -> Any:
        """Return the classes that it came fitted to; None if it learns them from the data."""
        frozen = (each for each in _layers(self.estimator) if isinstance(each, FrozenEstimator))
        return next((each.classes_ for each in frozen), None)

    def require_related_classes(self, labels: Any) -> None:
        """Refuse a frozen member unless it has all of the data's classes, or only such classes."""
        if (classes := self.frozen_classes()) is None:
            return
        own = set(np.asarray(classes).tolist())
        given = set(labels.tolist())
        if not (own <= given or given <= own):
            raise ValueError(
                f"'{self.name}' was fitted to the classes {_listed(own)}, and y has "
                f"{_listed(given)}. Label y as the member's training data was labelled."
            )

    def require_readable(self, view: Any, labels: Any) -> None:
        """Try the fitted member on some rows, and refuse scores that are not of y's classes."""
        is_frozen = self.frozen_classes() is not None
        # Three classes make three pairs, so the shape cannot tell scores of pairs apart.
        may_be_pairs = _gives_scores(self.estimator) and len(self.estimator.classes_) == 3
        if not (is_frozen or may_be_pairs):
            return
        seen = np.flatnonzero(present(view) & np.isin(labels, self.estimator.classes_))
        if not len(seen := np.random.default_rng(0).permutation(seen)[:_ROWS_TO_CHECK]):
            return
        rows = rows_of(view, seen)
        said = np.asarray(self.estimator.classes_)[self._shares(rows).argmax(axis=1)]
        if may_be_pairs and np.mean(said == self.estimator.predict(rows)) < 0.5:
            raise self._not_by_class()
        if is_frozen and (renamed := _renamed_classes(labels[seen], said)):
            swaps = listing((f"{ours!r} for {y!r}" for y, ours in renamed.items()), most=3)
            raise ValueError(
                f"'{self.name}' says {swaps}, so its classes seem to be named otherwise than "
                "y's. Label y as the member's training data was labelled."
            )

    def probabilities(self, view: Any, classes: Any) -> Floats:
        """Return samples x classes; zero for samples that lack the view."""
        probabilities = np.zeros((view.shape[0], len(classes)))
        if len(seen := np.flatnonzero(present(view))):
            places = np.searchsorted(classes, self.estimator.classes_)
            probabilities[np.ix_(seen, places)] = self._shares(rows_of(view, seen))
        return probabilities

    def _shares(self, rows: Any) -> Floats:
        estimator = self.estimator
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(rows))
        if not _gives_scores(estimator):
            return np.asarray(np.asarray(estimator.predict(rows))[:, None] == estimator.classes_)
        scores = np.asarray(estimator.decision_function(rows))
        if scores.ndim == 1:
            scores = np.outer(scores, [-0.5, 0.5])
        if scores.shape[1] != len(estimator.classes_):
            raise self._not_by_class()
        return softmax(scores)

    def _not_by_class(self) -> ValueError:
        return ValueError(
            f"The decision_function of '{self.name}' does not give one score for each class. "
            "If it holds an SVC, set decision_function_shape='ovr'."
        )


def rows_of(view: Any, rows: Ints) -> Any:
    """Return some rows of an array, a sparse matrix or a DataFrame."""
    return view.iloc[rows] if hasattr(view, "iloc") else view[rows]


def present(view: Any) -> Bools:
    """Say which samples have the view: those with any value that is not NaN."""
    if hasattr(view, "notna"):
        filled = view.notna().to_numpy()
    elif isinstance(view, np.ndarray) and view.dtype.kind == "f":
        filled = ~np.isnan(view)
    else:
        return np.ones(view.shape[0], dtype=bool)
    return np.asarray(filled.reshape(len(filled), -1).any(axis=1))


def opinions_from(
    probabilities: Floats, classes: Any, names: Sequence[str], views: Sequence[Any] | None
) -> Opinions:
    """Complete members x samples x classes. With `views`, the opinions carry summaries."""
    seen = np.asarray(probabilities.any(axis=2))
    summaries = [] if views is None else map(_summary, views, probabilities)
    return Opinions(
        classes=tuple(map(str, classes)),
        features=tuple(names),
        scores=np.log(probabilities.clip(_LEAST)) * seen[:, :, None],
        probabilities=probabilities,
        labels=np.where(seen, probabilities.argmax(axis=2), REJECTED),
        evidence=seen.astype(np.int64),
        summaries=dict(zip(names, summaries, strict=False)),
    )


def _gives_scores(estimator: Any) -> bool:
    return hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba")


def _layers(estimator: Any) -> Iterator[Any]:
    """Yield an estimator, then the one that answers for it, and so on inwards."""
    yield estimator
    if isinstance(estimator, FrozenEstimator):
        yield from _layers(estimator.estimator)
    elif isinstance(estimator, Pipeline):
        yield from _layers(estimator[-1])
    else:
        names = ("best_estimator_", "final_estimator_", "estimator_")
        if name := next((name for name in names if hasattr(estimator, name)), None):
            yield from _layers(getattr(estimator, name))


def _scoring_classes(estimator: Any) -> Any:
    """Make a fitted SVC score classes and not pairs of them. The setting plays no part in `fit`."""
    *_, inner = _layers(estimator)
    if _gives_scores(estimator) and getattr(inner, "decision_function_shape", None) == "ovo":
        estimator = deepcopy(estimator)  # A frozen one is the caller's own.
        *_, inner = _layers(estimator)
        inner.decision_function_shape = "ovr"
    return estimator


def _renamed_classes(truth: Any, said: Any) -> dict[Any, Any]:
    """Return what is said for each class, if the answers are plainly right under other names."""
    answers = {label: Counter(said[truth == label].tolist()) for label in set(truth.tolist())}
    usual = {label: answers[label].most_common(1)[0][0] for label in sorted(answers)}
    renamed = {label: answer for label, answer in usual.items() if answer != label}
    agreeing = sum(answers[label][answer] for label, answer in renamed.items())
    others = sum(answers[label].total() for label in renamed) - agreeing
    # A member that is merely weak gives several classes one answer, or one class several.
    is_plain = len(set(usual.values())) == len(usual) and agreeing > 3 * others + 10
    return renamed if is_plain else {}


def _listed(classes: set[Any]) -> str:
    return listing(map(repr, sorted(classes)))


def _summary(view: Any, probabilities: Floats) -> Floats:
    """Return the view's numbers. For text or a sparse matrix, the probabilities stand in."""
    kinds = np.ravel(view.dtypes if hasattr(view, "dtypes") else view.dtype)
    if hasattr(view, "tocsr") or any(kind.kind not in "biuf" for kind in kinds):
        view = probabilities
    rows = np.nan_to_num(np.asarray(view, dtype=np.float64)).reshape(len(probabilities), -1)
    return np.where(probabilities.any(axis=1, keepdims=True), rows, np.nan)
