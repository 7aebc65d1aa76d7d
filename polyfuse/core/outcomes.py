"""What one system decided on labelled samples: the raw material of every reported figure."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.decision import REASONS, Winners
from polyfuse.core.metrics import Rates, accuracy, rates
from polyfuse.core.verification.detection import Costs, Detection, detect

#: The truth for a sample of none of the classes.
STRANGER = -2


@dataclass(frozen=True)
class Outcome:
    """A member's or a combiner's decisions, with its threshold and the others that were tried."""

    system: str
    kind: Literal["member", "fusion"]
    correspondency: str
    winners: Winners
    truth: Ints
    threshold: float
    candidates: Floats
    #: Why a study includes this correspondency.
    title: str | None = None
    normalisation: str | None = None
    detection: Detection | None = None
    #: The percentage of strangers who were given a name, if any were tried.
    false_accept: float | None = None

    @property
    def rates(self) -> Rates:
        return rates(self.winners, self.truth, self.threshold)

    @property
    def accuracy(self) -> float:
        return accuracy(self.winners, self.truth)

    @property
    def false_reject(self) -> float | None:
        """The percentage of enrolled speakers' samples that were called unknown."""
        if self.winners.unknown is None or (self.truth == STRANGER).all():
            return None
        return 100 * float(
            (self.winners.reasons(self.threshold) == REASONS.index("unknown")).mean()
        )

    def verified(
        self, method: str, scores: Floats, costs: Costs, calibrated: bool = True
    ) -> "Outcome":
        """Add the figures for every sample's claim to be every class."""
        is_target, heard = self.truth[:, None] == np.arange(scores.shape[1]), np.isfinite(scores)
        if is_target[heard].all() or not is_target[heard].any():
            return self
        detection = detect(scores[heard], is_target[heard], costs, calibrated)
        return replace(self, normalisation=method, detection=detection)

    def sweep(self) -> list[Rates]:
        """Return the rates at every threshold that was tried."""
        thresholds = sorted({*self.candidates.tolist(), self.threshold})
        return [rates(self.winners, self.truth, threshold) for threshold in thresholds]

    def on(self, winners: Winners, truth: Ints) -> "Outcome":
        """Return the same system, thresholds unchanged, on other samples."""
        return replace(self, winners=winners, truth=truth, detection=None)
