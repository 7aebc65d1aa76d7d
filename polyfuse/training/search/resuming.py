"""Runs several searches side by side, keeping their progress so that a stopped run resumes."""

import math
import time
from collections.abc import Sequence

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.parallel import Workers
from polyfuse.storage.cache import Cache
from polyfuse.training.search.strategy import Measurements, Progress, advance
from polyfuse.training.search.systems import SearchData, System

# Each search stops this often, for its progress to be stored.
_TURN_SECONDS = 8


def run_searches(
    searches: Sequence[SearchData], most: int, budget: float | None, cache: Cache, workers: Workers
) -> list[Progress]:
    """Carry on every search until all are done or the budget is spent. Each gets equal time."""
    deadline = time.monotonic() + (budget or math.inf)
    stored = cache.get(search.key for search in searches)
    known = [_restored(*stored[search.key]) if search.key in stored else {} for search in searches]
    found = [Progress({}, finished=False)] * len(searches)
    while running := [at for at, progress in enumerate(found) if not progress.finished]:
        turns = math.ceil(len(running) / workers.cores())
        seconds = (deadline - time.monotonic()) / turns
        tasks = [(searches[at], most, known[at], min(seconds, _TURN_SECONDS)) for at in running]
        for at, progress in zip(running, workers.map(advance, tasks, "Searching"), strict=True):
            found[at] = progress
            search = searches[at]
            if progress.tried.keys() - known[at].keys():
                known[at] |= progress.tried
                cache.put("search", search.data.opinions.classes, search.key, _plain(known[at]))
        if time.monotonic() >= deadline:
            break
    return found


def _plain(tried: Measurements) -> list[object]:
    return [list(tried), np.stack(list(tried.values()))]


def _restored(systems: list[tuple[int, list[int]]], totals: Floats) -> Measurements:
    keys = (System(combiner, tuple(members)) for combiner, members in systems)
    return dict(zip(keys, totals, strict=True))
