"""What one system decided on labelled samples: the raw material of every reported figure."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.decision import Winners
from polyfuse.core.metrics import Rates, rates
from polyfuse.core.uncertainty import Estimate, Groups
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
    #: Each sample's part in the equal error rate, as `Detection.tally` counts it.
    trials: Floats | None = None
    #: The share of strangers who were given a name, if any were tried.
    false_accept: Estimate | None = None
    #: For a fusion: its members, and its best classes with each of them left out.
    members: tuple[str, ...] = ()
    without: tuple[Ints, ...] = ()
    #: Whether the combiner was fitted again for those.
    refitted: bool = False

    @property
    def rates(self) -> Rates:
        return rates(self.winners, self.truth, self.threshold)

    @cached_property
    def right(self) -> Bools:
        """Whether each sample's best class is its own, named or not."""
        return np.asarray(self.winners.best == self.truth)

    @property
    def accuracy(self) -> float:
        return 100 * float(self.right.mean())

    def eer(self, groups: Groups) -> Estimate | None:
        if self.detection is None or self.trials is None:
            return None
        return self.detection.estimate(self.trials, groups)

    def verified(
        self, method: str, scores: Floats, costs: Costs, calibrated: bool = True
    ) -> "Outcome":
        """Add the figures for every sample's claim to be every class."""
        is_target = self.truth[:, None] == np.arange(scores.shape[1])
        heard = np.isfinite(scores)
        if is_target[heard].all() or not is_target[heard].any():
            return self
        detection = detect(scores[heard], is_target[heard], costs, calibrated)
        trials = detection.tally(scores, is_target)
        return replace(self, normalisation=method, detection=detection, trials=trials)

    def on(self, winners: Winners, truth: Ints) -> "Outcome":
        """Return the same system, thresholds unchanged, on other samples."""
        return replace(self, winners=winners, truth=truth, detection=None, without=())
