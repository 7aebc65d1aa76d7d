"""What a fusion decides with each of its members left out in turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from polyfuse.core.decision import Winners
from polyfuse.core.fusion import Fusion
from polyfuse.core.opinions import Opinions
from polyfuse.core.outcomes import Outcome

# Fitting again costs as much as the first fit, for each member.
_MOST_REFITS = 12


def with_contributions(
    outcome: Outcome,
    fusion: Fusion,
    opinions: Opinions,
    refit: Callable[[Sequence[int]], Winners] | None = None,
) -> Outcome:
    """Add the decisions without each member.

    `refit` decides with the combiner fitted again to some members. Without it, or with many
    members, the fitted combiner decides as if the member had not seen the samples.
    """
    members = range(len(opinions.features))
    if len(members) < 2:
        return outcome
    if refit is not None and len(members) <= _MOST_REFITS:
        decided = (refit([other for other in members if other != at]) for at in members)
        return replace(outcome, without=tuple(each.best for each in decided), refitted=True)
    decided = (fusion.winners(opinions.hiding(at)) for at in members)
    return replace(outcome, without=tuple(each.best for each in decided))
