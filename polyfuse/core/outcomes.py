"""What one system decided on labelled samples: the raw material of every reported figure."""

from dataclasses import dataclass, replace
from typing import Literal

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.decision import Winners
from polyfuse.core.metrics import Rates, accuracy, rates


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

    @property
    def rates(self) -> Rates:
        return rates(self.winners, self.truth, self.threshold)

    @property
    def accuracy(self) -> float:
        return accuracy(self.winners, self.truth)

    def sweep(self) -> list[Rates]:
        """Return the rates at every threshold that was tried."""
        thresholds = sorted({*self.candidates.tolist(), self.threshold})
        return [rates(self.winners, self.truth, threshold) for threshold in thresholds]

    def on(self, winners: Winners, truth: Ints) -> "Outcome":
        """Return the same system, thresholds unchanged, on other samples."""
        return replace(self, winners=winners, truth=truth)
