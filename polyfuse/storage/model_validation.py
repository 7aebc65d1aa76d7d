"""The shape that a stored model must have. It may come from someone else, so all is checked."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from polyfuse.core.arrays import Floats
from polyfuse.core.recipe import Recipe
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.normalisation import LEAST_CLASSES, Method, Normaliser
from polyfuse.core.verification.verifier import Impostors, Verifier

MOST_MEMBERS = 1000

# Scores are float32, and what is learnt from them is no larger.
_LARGEST = float(np.finfo(np.float32).max)
_LEARNT = {"cohort": ["closest"], "z-norm": ["mean", "deviation"], "s-norm": ["mean", "deviation"]}

Finite = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]


class PartShape(Struct):
    name: str
    #: None for a table, which no package provides.
    package: str | None
    settings: dict[str, Any]


class FitShape(Struct):
    version: int
    state: dict[str, Any]


class MemberShape(Struct):
    classifier: PartShape
    feature: PartShape
    fitted: FitShape
    threshold: float

    def __post_init__(self) -> None:
        _require_number(self.threshold)


class CalibrationShape(Struct):
    centres: Any
    weights: Any
    bias: Finite

    def restored(self, systems: int) -> Calibration:
        centres, weights = (_numbers(each, (systems,)) for each in (self.centres, self.weights))
        return Calibration(centres, weights, self.bias)


class NormaliserShape(Struct):
    method: Method
    learnt: dict[str, Any]

    def restored(self, members: int, classes: int) -> Normaliser:
        if classes < min(LEAST_CLASSES[self.method], 2):
            raise ValueError(f"{self.method} has no other class to compare with")
        learnt = {
            name: _numbers(self.learnt[name], (members, classes), gaps=True)
            for name in _LEARNT.get(self.method, ())
        }
        closest = learnt.get("closest", np.zeros(1, dtype=int))
        if closest.dtype.kind != "i" or not ((closest >= 0) & (closest < classes)).all():
            raise ValueError("its cohort names classes that it lacks")
        return Normaliser(self.method, learnt)


class ImpostorsShape(Struct):
    trials: Any
    tops: Any
    rivals: Annotated[float, Meta(ge=1e-3, le=1e9)]
    voices: Annotated[int, Meta(ge=0, le=10**9)]

    def restored(self) -> Impostors:
        trials, tops = (_numbers(q, (max(np.size(q), 1),)) for q in (self.trials, self.tops))
        return Impostors(trials, tops, self.rivals, self.voices)


class VerifierShape(Struct):
    normaliser: NormaliserShape
    calibration: CalibrationShape
    impostors: ImpostorsShape
    floor: float

    def restored(self, members: int, classes: int) -> Verifier:
        _require_number(self.floor)
        normaliser = self.normaliser.restored(members, classes)
        calibration = self.calibration.restored(members)
        return Verifier(normaliser, calibration, self.impostors.restored(), self.floor)


class ModelShape(Struct):
    recipe: Recipe
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    members: Annotated[list[MemberShape], Meta(min_length=1, max_length=MOST_MEMBERS)]
    combiner: PartShape
    fitted: FitShape
    threshold: float
    verifier: VerifierShape
    spot_verifier: VerifierShape | None

    def __post_init__(self) -> None:
        _require_number(self.threshold)
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("it names a class twice")
        "".join(self.classes).encode()  # JSON can spell text that has no UTF-8.


class ScoreFusionShape(Struct):
    systems: Annotated[list[str], Meta(min_length=1)]
    calibration: CalibrationShape


def _require_number(value: float) -> None:
    if math.isnan(value):
        raise ValueError("a threshold is not a number")


def _numbers(values: object, shape: tuple[int, ...], gaps: bool = False) -> Floats:
    """Return an array of this shape. With `gaps`, NaN may mark what a member never saw."""
    if not isinstance(values, np.ndarray) or values.shape != shape or values.dtype.kind not in "if":
        raise ValueError(f"it lacks an array of {' x '.join(map(str, shape))} numbers")
    if not ((np.abs(values.astype(float)) <= _LARGEST) | (gaps & np.isnan(values))).all():
        raise ValueError("an array holds NaN or infinity")
    return values
