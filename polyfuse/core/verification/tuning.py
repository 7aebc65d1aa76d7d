"""Fits a verifier to held-out opinions, and measures impostors with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.detection import cllr
from polyfuse.core.verification.normalisation import Method, Normaliser
from polyfuse.core.verification.verifier import Impostors, Verifier

# A few weights need no more scores than this from each member, nor a threshold more quantiles.
_MOST_TRIALS = 60_000
_MOST_IMPOSTORS = 200_000
_MOST_QUANTILES = 10_001
# How far the floor lies from an impostor's LLR to a true claim's, which is higher when the session
# is the same. Measured on tuning data.
_FLOOR_SHARES = {True: 0.6, False: 0.8}


@dataclass(frozen=True)
class Trials:
    """Raw scores (members x samples x classes, NaN where absent), each sample's class and fold.

    A stranger's class is NaN in its own scores, so none of its trials is a target.
    """

    scores: Floats
    truth: Ints
    folds: Ints
    #: Whether the samples are from the sessions that the members were trained on.
    same_sessions: bool = False

    @classmethod
    def join(cls, parts: Sequence["Trials"]) -> "Trials":
        return cls(
            np.concatenate([part.scores for part in parts], axis=1),
            np.concatenate([part.truth for part in parts]),
            np.concatenate([part.folds for part in parts]),
        )

    @property
    def is_target(self) -> Bools:
        targets: Bools = self.truth[:, None] == np.arange(self.scores.shape[2])
        return targets

    def take(self, samples: Ints | Bools) -> "Trials":
        return Trials(self.scores[:, samples], self.truth[samples], self.folds[samples])

    def select(self, members: Sequence[int]) -> "Trials":
        return replace(self, scores=self.scores[list(members)])

    def as_strangers(self) -> "Trials":
        """Hide each sample's own class."""
        return Trials(np.where(self.is_target, np.nan, self.scores), self.truth, self.folds)

    def some(self, normaliser: Normaliser) -> tuple[Floats, Bools]:
        """Return normalised members x trials, and which are targets. All of those are kept."""
        is_target = self.is_target.ravel()
        kept = np.random.default_rng(0).random(len(is_target)) * len(is_target) < _MOST_IMPOSTORS
        kept |= is_target
        scores = normaliser.apply(self.scores).reshape(len(self.scores), -1)
        return scores.compress(kept, axis=1), is_target[kept]

    def thinned(self) -> "Trials":
        most = max(_MOST_TRIALS // self.scores.shape[2], 2000)
        return self.take(np.unique(np.linspace(0, len(self.truth) - 1, most).astype(np.int64)))


class TunedVerifier(NamedTuple):
    """A verifier, with its out-of-fold LLRs of the known samples, and its cost."""

    verifier: Verifier
    llrs: Floats
    cost: float


def tune_verifier(known: Trials, strangers: Trials, methods: Sequence[Method]) -> TunedVerifier:
    """Fit each normalisation, and keep the one with the least out-of-fold Cllr against strangers.

    Enrolled impostors are left out of that choice: a cohort that holds them flatters itself.
    """
    strangers = strangers.thinned()
    return min((_tune(method, known, strangers) for method in methods), key=lambda t: t.cost)


def _tune(method: Method, known: Trials, strangers: Trials) -> TunedVerifier:
    own, foreign = (np.full(trials.scores.shape[1:], np.nan) for trials in (known, strangers))
    folds = np.unique(known.folds)
    foreign_folds = folds[strangers.folds % len(folds)]
    for fold in folds:
        held, held_foreign = known.folds == fold, foreign_folds == fold
        normaliser, calibration = _fit(method, known.take(~held), strangers.take(~held_foreign))
        own[held] = calibration.llrs(normaliser.apply(known.scores[:, held]))
        foreign[held_foreign] = calibration.llrs(
            normaliser.apply(strangers.scores[:, held_foreign])
        )
    cost = cllr(_finite(own[known.is_target]), _finite(foreign))
    return TunedVerifier(_verifier(method, known, strangers), own, cost)


def _verifier(method: Method, known: Trials, strangers: Trials) -> Verifier:
    """Measure impostors on the scale that will be used: each fold's calibration has its own."""
    normaliser, calibration = _fit(method, known, strangers)
    some = known.thinned()
    targets = _finite(calibration.llrs(normaliser.apply(some.scores))[some.is_target])
    llrs = calibration.llrs(normaliser.apply(strangers.scores))
    impostors = _impostors(llrs, strangers.truth, targets)
    low = impostors.trials.mean()
    floor = low + _FLOOR_SHARES[known.same_sessions] * (np.median(targets) - low)
    return Verifier(normaliser, calibration, impostors, float(floor))


def _fit(method: Method, known: Trials, strangers: Trials) -> tuple[Normaliser, Calibration]:
    known = known.thinned()
    normaliser = Normaliser.fit(method, known.scores, known.truth)
    both = zip(known.some(normaliser), strangers.some(normaliser), strict=True)
    scores, is_target = map(np.hstack, both)
    present = np.isfinite(scores).any(axis=0)
    # Few speakers cannot show which member is best, so their weights stay close together.
    spread = 1 / len(np.unique(known.truth))
    return normaliser, Calibration.fit(scores[:, present], is_target[present], spread=spread)


def _impostors(llrs: Floats, truth: Ints, targets: Floats) -> Impostors:
    """Leave out the odd sample that is far beyond the rest and as high as true claims are.

    It is an enrolled speaker's under a wrong name, and would raise every threshold.
    """
    llrs = llrs[np.isfinite(llrs).any(axis=1)]
    tops = np.nanmax(llrs, axis=1)
    low, high = np.quantile(tops, [0.25, 0.75])
    kept = tops <= max(high + 3 * (high - low), np.quantile(targets, 0.25))
    return Impostors(
        trials=_quantiles(_finite(llrs[kept])),
        tops=_quantiles(tops[kept]),
        rivals=float(np.isfinite(llrs).sum(axis=1).mean()),
        voices=len(np.unique(truth)),
    )


def _quantiles(values: Floats) -> Floats:
    places = np.linspace(0, len(values) - 1, min(len(values), _MOST_QUANTILES))
    return np.asarray(np.sort(values)[places.round().astype(np.int64)], dtype=np.float32)


def _finite(values: Floats) -> Floats:
    return np.asarray(values[np.isfinite(values)])
