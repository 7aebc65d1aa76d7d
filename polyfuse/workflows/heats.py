"""Runs several searches side by side, keeping their progress so that a stopped run resumes."""

import math
import time
from collections.abc import Sequence

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.search.arena import Arena, Entrant
from polyfuse.core.search.strategy import Ledger, Progress, advance
from polyfuse.storage.cache import Cache
from polyfuse.workflows.workers import Workers

# Each search stops this often, for its progress to be stored.
_TURN_SECONDS = 8


def run_heats(
    arenas: Sequence[Arena], most: int, budget: float | None, cache: Cache, workers: Workers
) -> list[Progress]:
    """Search every arena until all are done or the budget is spent. Each gets equal time."""
    deadline, stored = time.monotonic() + (budget or math.inf), cache.get(a.key for a in arenas)
    known = [_ledger(*stored[arena.key]) if arena.key in stored else {} for arena in arenas]
    found = [Progress({}, finished=False)] * len(arenas)
    while running := [at for at, progress in enumerate(found) if not progress.finished]:
        turns = math.ceil(len(running) / workers.cores())
        seconds = (deadline - time.monotonic()) / turns
        tasks = [(arenas[at], most, known[at], min(seconds, _TURN_SECONDS)) for at in running]
        for at, progress in zip(running, workers.map(advance, tasks, "Searching"), strict=True):
            found[at], arena = progress, arenas[at]
            if progress.tried.keys() - known[at].keys():
                known[at] |= progress.tried
                cache.put("search", arena.data.opinions.classes, arena.key, _plain(known[at]))
        if time.monotonic() >= deadline:
            break
    return found


def _plain(ledger: Ledger) -> list[object]:
    return [list(ledger), np.stack(list(ledger.values()))]


def _ledger(entrants: list[tuple[int, list[int]]], totals: Floats) -> Ledger:
    keys = (Entrant(combiner, tuple(members)) for combiner, members in entrants)
    return dict(zip(keys, totals, strict=True))
