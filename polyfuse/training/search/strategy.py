"""Which systems to try: all of them where that is cheap, and else a beam search with swaps."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from polyfuse.core.arrays import Floats
from polyfuse.training.search.systems import ERRORS, LOSS, SearchData, System

Members: TypeAlias = tuple[int, ...]
#: What `SearchData.measure` says of each system.
Measurements: TypeAlias = dict[System, Floats]

# Up to this many sets, all are tried: with a combiner that learns nothing, and with one that does.
_FEW_SETS = {False: 255, True: 15}
_BEAM_WIDTH = {False: 2, True: 1}
# Sets stop growing after this many sizes that bring no gain.
_PATIENCE = 3
# How many of the other combiners get to change the set, by how many steps, trying how many each.
_OTHER_COMBINERS = 2
_STEPS = 3
_MOVES = 6


class _OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Progress:
    """What a search has tried, in order, and whether that is all that it wants to."""

    tried: Measurements
    finished: bool


def advance(search: SearchData, most: int, known: Measurements, seconds: float) -> Progress:
    """Search among sets of at most so many members, for about so long.

    A search always takes the same path, so given what is `known` it catches up at once.
    """
    walk = _Walk(search, most, known, time.monotonic() + seconds)
    with suppress(_OutOfTimeError):
        walk.run()
        return Progress(walk.tried, finished=True)
    return Progress(walk.tried, finished=False)


def standing(system: System, tried: Measurements) -> tuple[float, int, System]:
    """Order systems by their loss, and then by their size."""
    return float(tried[system][LOSS].sum()), len(system.members), system


def count_sets(members: int, most: int) -> int:
    return sum(math.comb(members, size) for size in range(1, most + 1))


class _Walk:
    def __init__(self, search: SearchData, most: int, known: Measurements, deadline: float) -> None:
        self.search = search
        self.most = most
        self.known = known
        self.deadline = deadline
        self.tried: Measurements = {}

    def run(self) -> None:
        """The simplest combiner finds good sets, and the others start from those."""
        self._ranked(0, [(member,) for member in self.search.members])
        if not self._exhaust(0):
            self._shrink(self._climb(self._grow()))
        seeds = self._shortlist()
        others = range(1, len(self.search.combiners))
        starts = [
            System(combiner, self._ranked(combiner, seeds)[0])
            for combiner in others
            if seeds and not self._exhaust(combiner)
        ]
        for start in sorted(starts, key=lambda each: self.tried[each][ERRORS].sum())[
            :_OTHER_COMBINERS
        ]:
            self._adjust(start)

    def _exhaust(self, combiner: int) -> bool:
        members = self.search.members
        if count_sets(len(members), self.most) > _FEW_SETS[self._learns(combiner)]:
            return False
        for size in range(2, self.most + 1):
            self._ranked(combiner, combinations(members, size))
        return True

    def _grow(self) -> list[Members]:
        """Add one member at a time to the best few sets. Return the best few of any size."""
        width = _BEAM_WIDTH[self._learns(0)]
        beam = best = self._ranked(0, [(member,) for member in self.search.members])[:width]
        while len(beam[0]) < min(self.most, len(best[0]) + _PATIENCE):
            beam = self._ranked(0, (more for each in beam for more in self._larger(each)))[:width]
            best = self._ranked(0, [*best, *beam])[:width]
        return best

    def _climb(self, starts: list[Members]) -> Members:
        """Add, drop or swap one member for as long as that helps."""
        ends = []
        for members in starts:
            while (better := self._ranked(0, [members, *self._near(members)])[0]) != members:
                members = better
            ends.append(members)
        return self._ranked(0, ends)[0]

    def _shrink(self, members: Members) -> None:
        """Look for smaller sets that are nearly as good."""
        while len(members) > 2:
            members = self._ranked(0, _smaller(members))[0]

    def _shortlist(self) -> list[Members]:
        """Return the best set, the best of about half its size, and the best of the largest."""
        ranked = [
            each for each in self._ranked(0, [e.members for e in self.tried]) if len(each) > 1
        ]
        if not ranked:
            return []
        half = [each for each in ranked if len(each) == max((len(ranked[0]) + 1) // 2, 2)]
        return [ranked[0], *half[:1], max(ranked, key=len)]

    def _adjust(self, start: System) -> None:
        """Take a few steps with a costly combiner, trying what the simplest finds promising."""
        combiner, members = start
        for _ in range(_STEPS):
            moves = [each for each in self._near(members, swaps=False) if len(each) > 1]
            better = self._ranked(combiner, [members, *self._ranked(0, moves)[:_MOVES]])[0]
            if better == members:
                return
            members = better

    def _near(self, members: Members, swaps: bool = True) -> Iterator[Members]:
        yield from self._larger(members) if len(members) < self.most else ()
        for fewer in _smaller(members):
            yield from [fewer] if fewer else ()
            yield from self._larger(fewer) if swaps else ()

    def _larger(self, members: Members) -> Iterator[Members]:
        return (tuple(sorted((*members, new))) for new in self.search.members if new not in members)

    def _ranked(self, combiner: int, sets: Iterable[Members]) -> list[Members]:
        return sorted(dict.fromkeys(sets), key=lambda each: self._rank(System(combiner, each)))

    def _rank(self, system: System) -> tuple[float, int, System]:
        if system not in self.tried:
            self.tried[system] = self._measure(system)
        return standing(system, self.tried)

    def _measure(self, system: System) -> Floats:
        if system in self.known:
            return self.known[system]
        # Lone members are always tried, so that there is a winner however short the time.
        if len(system.members) > 1 and time.monotonic() > self.deadline:
            raise _OutOfTimeError
        return self.search.measure(system)

    def _learns(self, combiner: int) -> bool:
        return self.search.combiners[combiner].component.learns()


def _smaller(members: Members) -> Iterator[Members]:
    return combinations(members, len(members) - 1)
