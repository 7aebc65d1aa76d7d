"""Makes members of scikit-learn estimators: picks their columns and reads their opinions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from polyfuse.core import REJECTED, Bools, Floats, Ints, Opinions, softmax

# A probability of zero must still have a logarithm.
_LEAST = 1e-9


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
        return replace(self, estimator=clone(self.estimator).fit(rows_of(view, seen), labels[seen]))

    def probabilities(self, view: Any, classes: Any) -> Floats:
        """Return samples x classes; zero for samples that lack the view."""
        probabilities = np.zeros((view.shape[0], len(classes)))
        if len(seen := np.flatnonzero(present(view))):
            places = np.searchsorted(classes, self.estimator.classes_)
            probabilities[np.ix_(seen, places)] = _shares(self.estimator, rows_of(view, seen))
        return probabilities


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


def _shares(estimator: Any, rows: Any) -> Floats:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(rows))
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(rows))
        return softmax(scores if scores.ndim == 2 else np.outer(scores, [-0.5, 0.5]))
    return np.asarray(np.asarray(estimator.predict(rows))[:, None] == estimator.classes_)


def _summary(view: Any, probabilities: Floats) -> Floats:
    """Return the view's numbers. For text or a sparse matrix, the probabilities stand in."""
    kinds = np.ravel(view.dtypes if hasattr(view, "dtypes") else view.dtype)
    if hasattr(view, "tocsr") or any(kind.kind not in "biuf" for kind in kinds):
        view = probabilities
    rows = np.nan_to_num(np.asarray(view, dtype=np.float64)).reshape(len(probabilities), -1)
    return np.where(probabilities.any(axis=1, keepdims=True), rows, np.nan)
