"""All that is reported of some systems on the same samples, each figure with its interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.decision import REASONS
from polyfuse.core.opinions import REJECTED
from polyfuse.core.outcomes import STRANGER, Outcome
from polyfuse.core.uncertainty import Estimate, Groups

Row: TypeAlias = dict[str, Any]

_RATES = ("identification", "substitution", "rejection", "reliability")


@dataclass(frozen=True)
class Finding:
    """One system's figures, its rates at every threshold tried, and what each member adds."""

    outcome: Outcome
    figures: Row
    sweep: list[Row]
    contributions: list[Row]


@dataclass(frozen=True)
class Findings:
    systems: list[Finding]
    #: How often each two members give the same answer, and are both wrong.
    agreements: list[Row]
    #: (system, rival, metric, difference, low, high), with systems by their place in `systems`.
    differences: list[tuple[Any, ...]]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], groups: Groups) -> "Findings":
        members = {outcome.system: outcome for outcome in outcomes if outcome.kind == "member"}
        measurer = _Measurer(
            groups, members, {n: groups.share(m.right) for n, m in members.items()}
        )
        return cls(
            [measurer.finding(outcome) for outcome in outcomes],
            [measurer.agreement(*both) for both in combinations(members.values(), 2)],
            list(_differences(outcomes, groups)),
        )


def with_interval(name: str, figures: Floats) -> Row:
    """Name a figure and the ends of its interval, as the store does."""
    value, low, high = (None if np.isnan(each) else each for each in figures.tolist())
    return {name: value, f"{name}_low": low, f"{name}_high": high}


@dataclass(frozen=True)
class _Measurer:
    groups: Groups
    members: dict[str, Outcome]
    accuracies: dict[str, Estimate]

    def finding(self, outcome: Outcome) -> Finding:
        accuracy = self.groups.share(outcome.right)
        sweep = self._sweep(outcome)
        [figures] = (dict(row) for row in sweep if row["threshold"] == outcome.threshold)
        for name, estimate in {"accuracy": accuracy, **self._other_rates(outcome)}.items():
            figures |= with_interval(name, estimate.percentages())
        if rival := self._rival(outcome):
            gain = accuracy.minus(self.accuracies[rival])
            figures |= {"rival": rival, **with_interval("gain", gain)}
        added = [
            {"member": name, "refitted": outcome.refitted}
            | with_interval(
                "contribution", accuracy.minus(self.groups.share(best == outcome.truth))
            )
            for name, best in zip(outcome.members, outcome.without, strict=False)
        ]
        return Finding(outcome, figures, sweep, added)

    def agreement(self, first: Outcome, second: Outcome) -> Row:
        """Compare two members on the samples that both saw."""
        ours, theirs = first.winners.best, second.winners.best
        seen = (ours != REJECTED) & (theirs != REJECTED)
        alike = self.groups.share(seen & (ours == theirs), seen)
        both_wrong = self.groups.share(seen & ~first.right & ~second.right, seen)
        return {
            "member": first.system,
            "other": second.system,
            **with_interval("agreement", alike.percentages()),
            **with_interval("double_fault", both_wrong.percentages()),
        }

    def _sweep(self, outcome: Outcome) -> list[Row]:
        thresholds = sorted({*outcome.candidates.tolist(), outcome.threshold})
        totals = self.groups.totals
        accepted = [outcome.winners.accepted(threshold) for threshold in thresholds]
        named = np.stack([totals(each) for each in accepted])
        right = np.stack([totals(each & outcome.right) for each in accepted])
        every = np.broadcast_to(totals(), named.shape)
        hits = [right, named - right, every - named, right]
        among = [every, every, every, named]
        rates = Estimate.of_totals(np.stack(hits, axis=1), np.stack(among, axis=1)).percentages()
        rows: list[Row] = [{"threshold": threshold} for threshold in thresholds]
        for row, own in zip(rows, rates, strict=True):
            for name, figures in zip(_RATES, own, strict=True):
                row |= with_interval(name, figures)
        return rows

    def _other_rates(self, outcome: Outcome) -> dict[str, Estimate]:
        rates = {"false_accept": outcome.false_accept, "eer": outcome.eer(self.groups)}
        if outcome.winners.unknown is not None and (outcome.truth != STRANGER).any():
            reasons = outcome.winners.reasons(outcome.threshold)
            rates["false_reject"] = self.groups.share(reasons == REASONS.index("unknown"))
        if outcome.members:
            any_right = np.any([self.members[name].right for name in outcome.members], axis=0)
            rates["oracle"] = self.groups.share(any_right)
        return {name: estimate for name, estimate in rates.items() if estimate is not None}

    def _rival(self, outcome: Outcome) -> str | None:
        """Name the most accurate of a fusion's members, or of a member's fellows."""
        names = [name for name in outcome.members or self.members if name != outcome.system]
        return max(names, key=lambda name: float(self.accuracies[name].value), default=None)


def _differences(outcomes: Sequence[Outcome], groups: Groups) -> Iterator[tuple[Any, ...]]:
    # A system is repeated for each normalisation, which changes its EER and not its accuracy.
    distinct = {(o.system, o.correspondency): at for at, o in reversed(list(enumerate(outcomes)))}
    accuracies = {at: groups.share(outcomes[at].right) for at in sorted(distinct.values())}
    eers = {at: eer for at, o in enumerate(outcomes) if (eer := o.eer(groups)) is not None}
    for metric, estimates in (("accuracy", accuracies), ("eer", eers)):
        if len(estimates) > 1:
            places = list(estimates)
            stacked = Estimate.stack(list(estimates.values()))
            for at, place in enumerate(places):
                gaps = zip(places, stacked[at].minus(stacked[:at]).tolist(), strict=False)
                yield from ((place, rival, metric, *gap) for rival, gap in gaps)
