"""Fits a combiner, and picks its threshold from output that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Combiner
from polyfuse.core.decision import Winners
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Part, joined_names
from polyfuse.core.thresholds import Goal

#: The fold of a sample that overlaps two folds, and so is never held out.
NO_FOLD = -1

# Opinions (members x samples x classes) that a combiner is given at once.
_BATCH = 2**20


@dataclass(frozen=True)
class Fusion:
    """A fitted combiner."""

    part: Part[Combiner]
    combiner: Combiner

    @classmethod
    def fit(cls, part: Part[Combiner], data: TuningData) -> "Fusion":
        with part.blamed():
            combiner = part.new()
            combiner.fit(data)
        return cls(part, combiner)

    def support(self, opinions: Opinions) -> Floats:
        """Return samples x classes, working in batches of bounded size."""
        return np.concatenate(list(map(self._support, _batches(opinions))), dtype=np.float64)

    def winners(self, opinions: Opinions, support: Floats | None = None) -> Winners:
        """Apply the decision rule to the combiner's support, which may be known already."""
        if support is not None:
            return Winners.of(support, opinions, self.combiner.strict)
        found = [Winners.of(self._support(batch), batch) for batch in _batches(opinions)]
        best, top = np.concatenate([w.best for w in found]), [w.top for w in found]
        return Winners(best, np.concatenate(top, dtype=np.float64), self.combiner.strict)

    def _support(self, opinions: Opinions) -> Floats:
        with self.part.blamed():
            shape = (len(opinions), len(opinions.classes))
            return self.part.checked(self.combiner.support(opinions), shape, "support")


def _batches(opinions: Opinions) -> Iterator[Opinions]:
    step = max(_BATCH // (len(opinions.features) * len(opinions.classes)), 1)
    return (opinions.take(slice(at, at + step)) for at in range(0, len(opinions), step))


def tune_fusion(
    part: Part[Combiner], members: tuple[str, ...], data: TuningData, folds: Ints, goal: Goal
) -> tuple[Fusion, Outcome]:
    """Fit a combiner to all the data, and return it with its threshold and held-out decisions."""
    fusion = Fusion.fit(part, data)
    winners = out_of_fold(part, data, folds)
    truth = data.truth[folds != NO_FOLD]
    with part.blamed():
        tried = fusion.combiner.thresholds(winners.top, len(data.opinions.features))
        candidates = np.asarray(tried, dtype=float)
    threshold = goal.choose(winners, truth, candidates)
    name = joined_names(members)
    return fusion, Outcome(
        part.name, "fusion", name, winners, truth, threshold, candidates, members=members
    )


def out_of_fold(part: Part[Combiner], data: TuningData, folds: Ints) -> Winners:
    """Decide each sample that has a fold with a combiner fitted to the other folds."""
    best, top = np.zeros(len(folds), dtype=np.int64), np.zeros(len(folds))
    for held_out, fusion in fitted_without(part, data, folds):
        winners = fusion.winners(data.opinions.take(held_out))
        best[held_out], top[held_out] = winners.best, winners.top
    return Winners(best[folds != NO_FOLD], top[folds != NO_FOLD], part.component.strict)


def fitted_without(
    part: Part[Combiner], data: TuningData, folds: Ints
) -> Iterator[tuple[Ints, Fusion]]:
    """Yield each fold's samples, and a combiner that has not seen them."""
    in_a_fold = folds != NO_FOLD
    if not part.component.learns():
        yield np.flatnonzero(in_a_fold), Fusion.fit(part, data)
        return
    for fold in np.unique(folds[in_a_fold]):
        others = data.take(np.flatnonzero(in_a_fold & (folds != fold)))
        yield np.flatnonzero(folds == fold), Fusion.fit(part, others)
