"""Makes raw scores comparable across recordings and speakers.

Scores are members x samples x classes. NaN marks a class that is not there for a sample.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from polyfuse.core.arrays import Floats, Ints

Method: TypeAlias = Literal["none", "cohort", "best-other", "z-norm", "t-norm", "s-norm"]

#: How many classes each needs, so that a cohort remains when some play strangers.
LEAST_CLASSES: dict[Method, int] = {
    "none": 1,
    "best-other": 3,
    "t-norm": 6,
    "cohort": 3,
    "z-norm": 2,
    "s-norm": 6,
}
#: Those that keep nothing for each class, so that classes can come and go.
CLASS_FREE: tuple[Method, ...] = ("none", "best-other", "t-norm")


@dataclass(frozen=True)
class Normaliser:
    """A method, with the members x classes arrays that it learnt."""

    method: Method
    learnt: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def fit(cls, method: Method, scores: Floats, truth: Ints) -> "Normaliser":
        if method in CLASS_FREE:
            return cls(method)
        own = truth[:, None] == np.arange(scores.shape[2])
        if method == "cohort":
            return cls(method, {"closest": _closest(scores, own)})
        impostors = np.where(own, np.nan, scores).swapaxes(1, 2)
        mean, deviation = _best_moments(impostors, _half if method == "s-norm" else _all, 0)
        return cls(method, {"mean": mean[:, :, 0], "deviation": deviation[:, :, 0]})

    def of_member(self, member: int) -> "Normaliser":
        return Normaliser(self.method, {name: rows[[member]] for name, rows in self.learnt.items()})

    def apply(self, scores: Floats, enrolled: int | None = None) -> Floats:
        """Normalise every score. Only the first `enrolled` classes serve as a cohort."""
        match self.method:
            case "none":
                return scores
            case "cohort":
                closest = self.learnt["closest"][:, None, :]
                return np.asarray(scores - np.take_along_axis(scores, closest, axis=2))
            case "best-other":
                return np.asarray(scores - _best_moments(scores, np.ones_like, enrolled)[0])
            case "t-norm":
                return _standardised(scores, *_best_moments(scores, _all, enrolled))
            case "z-norm":
                return self._by_class(scores)
        by_sample = _standardised(scores, *_best_moments(scores, _half, enrolled))
        return np.asarray((self._by_class(scores) + by_sample) / 2)

    def _by_class(self, scores: Floats) -> Floats:
        return _standardised(
            scores, self.learnt["mean"][:, None], self.learnt["deviation"][:, None]
        )


def _all(count: Ints) -> Ints:
    return count


def _half(count: Ints) -> Ints:
    return np.asarray(np.clip((count + 1) // 2, np.minimum(count, 3), 200))


def _standardised(scores: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.asarray((scores - mean) / np.where(deviation > 1e-9, deviation, 1))


def _best_moments(
    scores: Floats, keep: Callable[[Ints], Ints], cohort: int | None
) -> tuple[Floats, Floats]:
    """Return the mean and deviation of the best `keep(count)` scores along the last axis.

    There is one answer for each score, which leaves that score out, from the first `cohort`
    scores. With a cohort of 0 there is one answer, from all.
    """
    ranked = -np.sort(-scores[..., : cohort or None], axis=-1)
    present = np.isfinite(ranked).sum(axis=-1, keepdims=True)
    kept = np.maximum(keep(present - (cohort != 0)), 1)
    best = ranked[..., :1]
    gaps = np.where(np.arange(ranked.shape[-1]) < kept, ranked - best, 0)
    total, squares = gaps.sum(axis=-1, keepdims=True), (gaps**2).sum(axis=-1, keepdims=True)
    if cohort != 0:
        # A score that is itself among the best gives its place to the next one.
        following = np.take_along_axis(ranked, kept.clip(max=ranked.shape[-1] - 1), -1) - best
        in_cohort = np.arange(scores.shape[-1]) < ranked.shape[-1]
        leaving = np.where(in_cohort, np.maximum(scores - best, following), following)
        total, squares = total + following - leaving, squares + following**2 - leaving**2
    mean = total / kept
    return best + mean, np.sqrt(np.maximum(squares / kept - mean**2, 0))


def _closest(scores: Floats, own: Floats) -> Ints:
    """Return, for each class, the other class that scores highest on its samples."""
    totals = own.T @ np.nan_to_num(scores)
    closest: Ints = np.where(np.eye(own.shape[1], dtype=bool), -np.inf, totals).argmax(axis=2)
    return closest
