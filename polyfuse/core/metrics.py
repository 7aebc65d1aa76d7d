"""The rates by which identification is judged."""

from dataclasses import dataclass

from polyfuse.core.arrays import Ints
from polyfuse.core.decision import Winners


@dataclass(frozen=True)
class Rates:
    """Percentages at one threshold. The first three add up to 100."""

    threshold: float
    identification: float
    substitution: float
    rejection: float
    #: The share of accepted samples that were right; None when all were rejected.
    reliability: float | None


def rates(winners: Winners, truth: Ints, threshold: float) -> Rates:
    """Count what the decision rule does at a threshold."""
    accepted = winners.accepted(threshold)
    total = len(truth)
    named = int(accepted.sum())
    right = int((accepted & (winners.best == truth)).sum())
    return Rates(
        threshold=float(threshold),
        identification=100 * right / total,
        substitution=100 * (named - right) / total,
        rejection=100 * (total - named) / total,
        reliability=100 * right / named if named else None,
    )
