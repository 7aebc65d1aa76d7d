"""Another model's outputs, taken as a finished member."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from polyfuse.core import DataError, Floats, FrameClassifier, TrainingData, normalise, softmax

# A probability that was rounded to zero must still have a logarithm.
_LEAST = 1e-9
_ROUNDING = 1e-4


@dataclass(kw_only=True)
class Scores(FrameClassifier):
    """Passes a table through, with its columns matched to the classes by name.

    Args:
        kind: What the table holds: a column of probabilities for each class, a column of logits
            (or any score that is higher for likelier classes), or one column of labels. A label
            gets the probability with which the training rows' labels were right.
    """

    kind: Literal["probability", "logit", "label"] = "probability"

    learns_from_rivals = False

    def reads_labels(self) -> bool:
        return self.kind == "label"

    def fit(self, data: TrainingData) -> Self:
        places = {name: place for place, name in enumerate(data.columns)}
        self.places_ = np.array([places.get(name, -1) for name in data.classes])
        self.width_ = len(data.columns)
        missing = [name for name in data.classes if name not in places]
        if missing and (self.kind != "label" or len(missing) == len(data.classes)):
            raise DataError(self._mismatch(missing, data.columns))
        self._check(data.frames.values)
        if self.kind == "label":
            self.accuracy_ = self._accuracy(data)
        return self

    def score_frames(self, values: Floats) -> Floats:
        self._check(values)
        scores = np.where(self.places_ >= 0, values[:, self.places_], 0).astype(np.float64)
        return np.log(scores.clip(_LEAST)) if self.kind == "probability" else scores

    def probabilities(self, scores: Floats) -> Floats:
        if self.kind != "label":
            return softmax(scores)
        other = (1 - self.accuracy_) / max(scores.shape[1] - 1, 1)
        return normalise(other + scores * (self.accuracy_ - other))

    def _accuracy(self, data: TrainingData) -> float:
        values = data.frames.values
        places = self.places_[data.frame_labels]
        right = values[np.arange(len(values)), places][places >= 0].sum(dtype=np.float64)
        accuracy = (right + 1) / (values.any(axis=1).sum() + 2)
        # Under chance, the label would become the least likely class.
        return max(float(accuracy), 1 / len(data.classes) + 1e-3)

    def _check(self, values: Floats) -> None:
        if values.shape[1] != self.width_:
            raise DataError(
                f"scores was trained on {self.width_} columns, and is given {values.shape[1]}. "
                "Give a table with the same columns."
            )
        outside = values[(values < -_ROUNDING) | (values > 1 + _ROUNDING)]
        if self.kind == "probability" and len(outside):
            raise DataError(
                f"scores expects probabilities from 0 to 1, and finds {outside[0]:g}. "
                "For logits or other scores, use scores(kind=logit)."
            )

    def _mismatch(self, missing: list[str], columns: tuple[str, ...]) -> str:
        found = ", ".join(columns[:8]) + (", ..." if len(columns) > 8 else "") or "unnamed"
        if self.kind == "label":
            return f"No label in the table ({found}) is a class, such as '{missing[0]}'."
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        return (
            f"scores finds no column for the class '{missing[0]}'{more}. The columns are {found}. "
            "Name each column after its class."
        )
