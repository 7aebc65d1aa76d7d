"""Picks the winner among what was tried, and predicts its error from samples that had no say."""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.decision import Winners
from polyfuse.core.fusion import Fusion
from polyfuse.core.opinions import TuningData
from polyfuse.core.uncertainty import Estimate
from polyfuse.training.search.strategy import Measurements, standing
from polyfuse.training.search.systems import ERRORS, LOSS, SearchData, System

# With few speakers almost any gap is within the noise, and fusion's whole gain would be given up.
# So a smaller set may lose only this share of the samples, or this many if that is more.
_MOST_SHARE = 0.002
_MOST_SAMPLES = 2


def choose(search: SearchData, tried: Measurements) -> System:
    """Take the simplest combiner, and then its smallest set, whose gap to the best is noise.

    Combiners are compared by their errors, and a combiner's sets by the finer loss.
    """
    found = rates(search, tried)
    places = {system: at for at, system in enumerate(tried)}

    def near_best(systems: list[System], row: int, spreads: int, most: float = 1) -> list[System]:
        ours = found[[places[system] for system in systems], row]
        best = ours[ours.value.argmin()]
        is_near = ours.value - best.value <= np.minimum(spreads * ours.deviation_from(best), most)
        return [systems[at] for at in ours.value.argsort(kind="stable") if is_near[at]]

    worst_first = sorted(tried, key=lambda system: standing(system, tried), reverse=True)
    leaders = near_best(sorted({e.combiner: e for e in worst_first}.values()), ERRORS, spreads=1)
    simplest = min(leaders, key=lambda system: search.combiners[system.combiner].component.rank())
    own = sorted(e for e in tried if e.combiner == simplest.combiner or len(e.members) == 1)
    most = max(_MOST_SHARE, _MOST_SAMPLES / len(search.sources))
    return min(near_best(own, LOSS, 2, most), key=lambda system: len(system.members))


def rates(search: SearchData, tried: Measurements) -> Estimate:
    """Return systems x 2: the error rate and the loss."""
    totals = np.stack(list(tried.values()), dtype=np.float64)
    return Estimate.of_totals(totals, np.broadcast_to(search.groups.totals(), totals.shape))


def without_each_fold(search: SearchData) -> list[SearchData]:
    return [search.take(np.flatnonzero(search.folds != fold)) for fold in np.unique(search.folds)]


def predict(search: SearchData, choices: Sequence[System], data: TuningData) -> Winners:
    """Decide each fold's sessions in `data` with the system chosen, and fitted, without them."""
    fold_of_session = np.zeros(search.data.groups.max() + 1, dtype=np.int64)
    fold_of_session[search.data.groups] = search.folds
    folds = fold_of_session[data.groups]
    best, top = np.zeros(len(folds), dtype=np.int64), np.zeros(len(folds))
    for fold in np.unique(folds):
        combiner, members = choices[fold]
        held = np.flatnonzero(folds == fold)
        chosen = data.select(members)
        fusion = Fusion.fit(search.combiners[combiner], chosen.take(np.flatnonzero(folds != fold)))
        found = fusion.winners(chosen.opinions.take(held))
        best[held], top[held] = found.best, found.top
    return Winners(best, top)
