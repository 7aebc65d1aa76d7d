"""Picks the winner among what was tried, and predicts its error from samples that had no say."""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.decision import Winners
from polyfuse.core.fusion import Fusion
from polyfuse.core.opinions import TuningData
from polyfuse.core.search.arena import ERRORS, LOSS, Arena, Entrant
from polyfuse.core.search.strategy import Ledger, standing
from polyfuse.core.uncertainty import Estimate

# With few speakers almost any gap is within the noise, and fusion's whole gain would be given up.
# So a smaller set may lose only this share of the samples, or this many if that is more.
_MOST_SHARE, _MOST_SAMPLES = 0.002, 2


def choose(arena: Arena, tried: Ledger) -> Entrant:
    """Take the simplest combiner, and then its smallest set, whose gap to the best is noise.

    Combiners are compared by their errors, and a combiner's sets by the finer loss.
    """
    found, places = rates(arena, tried), {entrant: at for at, entrant in enumerate(tried)}

    def near_best(
        entrants: list[Entrant], row: int, spreads: int, most: float = 1
    ) -> list[Entrant]:
        ours = found[[places[entrant] for entrant in entrants], row]
        best = ours[ours.value.argmin()]
        is_near = ours.value - best.value <= np.minimum(spreads * ours.deviation_from(best), most)
        return [entrants[at] for at in ours.value.argsort(kind="stable") if is_near[at]]

    worst_first = sorted(tried, key=lambda entrant: standing(entrant, tried), reverse=True)
    leaders = near_best(sorted({e.combiner: e for e in worst_first}.values()), ERRORS, spreads=1)
    simplest = min(leaders, key=lambda entrant: arena.combiners[entrant.combiner].component.rank())
    own = sorted(e for e in tried if e.combiner == simplest.combiner or len(e.members) == 1)
    most = max(_MOST_SHARE, _MOST_SAMPLES / len(arena.speakers))
    return min(near_best(own, LOSS, 2, most), key=lambda entrant: len(entrant.members))


def rates(arena: Arena, tried: Ledger) -> Estimate:
    """Return entrants x 2: the error rate and the loss."""
    totals = np.stack(list(tried.values()), dtype=np.float64)
    return Estimate.of_totals(totals, np.broadcast_to(arena.groups.totals(), totals.shape))


def without_each_fold(arena: Arena) -> list[Arena]:
    return [arena.take(np.flatnonzero(arena.folds != fold)) for fold in np.unique(arena.folds)]


def predict(arena: Arena, choices: Sequence[Entrant], data: TuningData) -> Winners:
    """Decide each fold's sessions in `data` with the entrant chosen, and fitted, without them."""
    fold_of_session = np.zeros(arena.data.groups.max() + 1, dtype=np.int64)
    fold_of_session[arena.data.groups] = arena.folds
    folds = fold_of_session[data.groups]
    best, top = np.zeros(len(folds), dtype=np.int64), np.zeros(len(folds))
    for fold in np.unique(folds):
        (combiner, members), held = choices[fold], np.flatnonzero(folds == fold)
        chosen = data.select(members)
        fusion = Fusion.fit(arena.combiners[combiner], chosen.take(np.flatnonzero(folds != fold)))
        found = fusion.winners(chosen.opinions.take(held))
        best[held], top[held] = found.best, found.top
    return Winners(best, top)
