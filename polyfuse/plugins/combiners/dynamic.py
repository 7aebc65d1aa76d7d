"""Dynamic selection: members are judged on the tuning samples most like the one at hand.

Members with different features share no input space, so samples are alike when the members'
probabilities for them are.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Floats, Opinions, TuningData, between, normalise
from polyfuse.plugins.combiners.pooling import LinearPool, at_most, profiles
from polyfuse.plugins.neighbours import blocks, nearest

# However many members and classes there are, no more probabilities than this are stored.
_MOST_VALUES = 4_000_000
# Squared distances this close are equal: a little above the rounding of float32.
_TIED = 1e-5


@dataclass(kw_only=True)
class _Local(LinearPool):
    """Keeps some tuning samples, and which members got each right.

    Args:
        neighbours: How many tuning samples a member is judged on, besides any that are tied.
        stored: The most tuning samples to keep. Time grows in step with it.
    """

    neighbours: Annotated[int, between(1, 10_000)] = 15
    stored: Annotated[int, between(1, 10**6)] = 2000

    complexity = 6

    def fit(self, data: TuningData) -> Self:
        members, _, classes = data.opinions.probabilities.shape
        data = at_most(data, min(self.stored, max(_MOST_VALUES // (members * classes), 1)))
        self.probabilities_ = data.opinions.probabilities
        self.seen_ = data.opinions.seen
        of_truth = self.probabilities_[:, np.arange(len(data.truth)), data.truth]
        self.right_ = (self.probabilities_ >= of_truth[:, :, None]).sum(axis=2) == 1
        return self

    def depends_on_classes(self) -> bool:
        return True

    def record(self, opinions: Opinions) -> list[Floats]:
        """Return members x samples, twice: the neighbours each got right, and those it saw."""
        kept = self.probabilities_.astype(np.float32)
        # Their product is the squared distance over the members that saw the sample, less a
        # term that is the same for all its neighbours.
        anchors = np.vstack([-2 * profiles(kept).T, np.vecdot(kept, kept)])
        queries = np.hstack([profiles(opinions.probabilities), opinions.seen.T])
        marks = np.vstack([self.right_, self.seen_], dtype=np.float32).T
        counts = [
            nearest(queries[block] @ anchors, self.neighbours, _TIED).astype(np.float32) @ marks
            for block in blocks(len(queries), len(marks))
        ]
        return np.split(np.concatenate(counts, dtype=np.float64).T, 2)


class LocalAccuracy(_Local):
    """Believes the member that is most accurate on the neighbours. Equals are averaged."""

    def weights(self, opinions: Opinions) -> Floats:
        right, judged = self.record(opinions)
        accuracy = (right + 1) / (judged + 2) * opinions.seen
        return normalise(1.0 * opinions.seen * (accuracy == accuracy.max(axis=0)), axis=0)


class Knora(_Local):
    """KNORA-Union: each member counts once for each neighbour that it gets right."""

    def weights(self, opinions: Opinions) -> Floats:
        right = self.record(opinions)[0] * opinions.seen
        return normalise(np.where(right.any(axis=0), right, opinions.seen), axis=0)
