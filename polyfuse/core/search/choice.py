"""Picks the winner among what was tried, and predicts its error from samples that had no say."""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.decision import Winners
from polyfuse.core.fusion import Fusion
from polyfuse.core.search.arena import Arena, Entrant
from polyfuse.core.search.strategy import Ledger
from polyfuse.core.uncertainty import Estimate

# With few speakers almost any gap is within the noise, and fusion's whole gain would be given up.
_MOST_GIVEN_UP = 0.003


def choose(arena: Arena, tried: Ledger) -> Entrant:
    """Take the simplest combiner, then its smallest set, within a standard error of the best."""
    losses, places = rates(arena, tried)[:, 1], {entrant: at for at, entrant in enumerate(tried)}
    ranked = sorted(tried, key=lambda e: (float(losses.value[places[e]]), len(e.members), e))

    def near_the_first(entrants: list[Entrant], most: float = 1) -> list[Entrant]:
        ours = losses[[places[entrant] for entrant in entrants]]
        is_near = ours.value - ours.value[0] <= np.minimum(ours.deviation_from(ours[0]), most)
        return [entrant for entrant, near in zip(entrants, is_near, strict=True) if near]

    firsts = {entrant.combiner: entrant for entrant in reversed(ranked)}
    leaders = near_the_first([entrant for entrant in ranked if firsts[entrant.combiner] is entrant])
    simplest = min(leaders, key=lambda entrant: arena.combiners[entrant.combiner].component.rank())
    own = [e for e in ranked if e.combiner == simplest.combiner or len(e.members) == 1]
    return min(near_the_first(own, _MOST_GIVEN_UP), key=lambda entrant: len(entrant.members))


def rates(arena: Arena, tried: Ledger) -> Estimate:
    """Return entrants x 2: the error rate and the loss."""
    totals = np.stack(list(tried.values()), dtype=np.float64)
    return Estimate.of_totals(totals, np.broadcast_to(arena.groups.totals(), totals.shape))


def without_each_fold(arena: Arena) -> list[Arena]:
    return [arena.take(np.flatnonzero(arena.folds != fold)) for fold in np.unique(arena.folds)]


def predict(arena: Arena, choices: Sequence[Entrant]) -> Winners:
    """Decide each fold with the entrant that was chosen, and is fitted, without it."""
    best, top = np.zeros(len(arena.folds), dtype=np.int64), np.zeros(len(arena.folds))
    for fold, (combiner, members) in enumerate(choices):
        data, held = arena.data.select(members), arena.folds == fold
        fusion = Fusion.fit(arena.combiners[combiner], data.take(np.flatnonzero(~held)))
        found = fusion.winners(data.opinions.take(np.flatnonzero(held)))
        best[held], top[held] = found.best, found.top
    return Winners(best, top)
