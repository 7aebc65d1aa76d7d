"""Measures any set of members under any combiner, out of fold."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.components import Combiner
from polyfuse.core.decision import Winners
from polyfuse.core.errors import PluginError
from polyfuse.core.fusion import fitted_without
from polyfuse.core.keys import key_of, source_key
from polyfuse.core.opinions import TuningData
from polyfuse.core.parts import Part
from polyfuse.core.uncertainty import Groups

#: The rows of what `SearchData.measure` returns.
ERRORS, LOSS = 0, 1

_FOLDS = 3
# These bound the time of one measurement, and the memory: samples, and members x samples x classes.
_MOST_SAMPLES = 20_000
_MOST_OPINIONS = 8_000_000


class System(NamedTuple):
    """A combiner and some members, by their places in a `SearchData`."""

    combiner: int
    members: tuple[int, ...]


@dataclass(frozen=True)
class SearchData:
    """Tuning samples, and the combiners to try, simplest first."""

    data: TuningData
    #: What errors go together by: each sample's speaker, or its group in a table.
    sources: Ints
    combiners: Sequence[Part[Combiner]]

    @property
    def members(self) -> range:
        return range(len(self.data.opinions.features))

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.sources)

    @cached_property
    def folds(self) -> Ints:
        """Deal out whole sessions, which a combiner could otherwise learn by heart."""
        sessions = np.unique(self.data.groups, return_inverse=True)[1]
        if not sessions.any():
            return np.arange(len(sessions)) * 2 // len(sessions)
        return np.asarray(sessions % _FOLDS)

    @cached_property
    def key(self) -> str:
        """A hash of everything that shapes the measurements."""
        data = self.data
        digest = hashlib.sha256()
        arrays = data.opinions.scores, data.opinions.probabilities, data.opinions.labels
        labels = data.truth, data.groups, self.sources
        for values in (*arrays, *labels, *data.opinions.summaries.values()):
            digest.update(np.ascontiguousarray(values).data)
        parts = [part.key for part in self.combiners]
        return key_of(digest.hexdigest(), data.seed, parts, source_key(SearchData))

    def measure(self, system: System) -> Floats:
        """Return two rows, with each group's errors and its loss."""
        try:
            wrong, overlap = self._decide(system)
        except PluginError:
            if system.combiner == 0:
                raise
            wrong = overlap = np.ones(len(self.sources))  # One failure must not end the search.
        totals = self.groups.totals(wrong), self.groups.totals((wrong + overlap) / 2)
        return np.array(totals, dtype=np.float32)

    def take(self, samples: Ints) -> "SearchData":
        return replace(self, data=self.data.take(samples), sources=self.sources[samples])

    def thinned(self, stride: int) -> "SearchData":
        """Keep one sample in `stride`, or fewer if there are very many."""
        members, samples, classes = self.data.opinions.scores.shape
        most = min(_MOST_SAMPLES, max(_MOST_OPINIONS // (members * classes), 2000))
        kept = min(-(-samples // stride), most)
        return self.take(np.linspace(0, samples - 1, kept).round().astype(np.int64))

    def _decide(self, system: System) -> tuple[Bools, Floats]:
        data = self.data.select(system.members)
        best, own, rival = np.zeros((3, len(data.truth)))
        for held, fusion in fitted_without(self.combiners[system.combiner], data, self.folds):
            opinions = data.opinions.take(held)
            truth = (np.arange(len(held)), data.truth[held])
            support = fusion.support(opinions)
            best[held] = Winners.of(support, opinions).best
            own[held] = support[truth]
            support[truth] = -np.inf
            rival[held] = support.max(axis=1)
        return best != data.truth, overlaps(own, rival)


def overlaps(own: Floats, rival: Floats) -> Floats:
    """Return each sample's part in how often a right answer has less support than a wrong one.

    Errors are few, and come a session at a time, so many sets tie on them. Setting each sample's
    support for its `own` class against every sample's best `rival` also shows the near misses,
    whatever the combiner's scale. The mean is one less the area under the ROC curve.
    """
    beaten, beating = 1 - _share_below(own, rival), _share_below(rival, own)
    return np.asarray(beaten + beating - beaten.mean())


def _share_below(values: Floats, others: Floats) -> Floats:
    others = np.sort(others)
    below = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return np.asarray(below / (2 * len(others)))
