"""Times what each member costs to score, on a little of the user's own data."""

import timeit
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from polyfuse.core.members import Member
from polyfuse.core.parts import features_of
from polyfuse.datasets.samples import Sample
from polyfuse.extraction.kind import InputKind


@dataclass(frozen=True)
class Timings:
    """Milliseconds for a second of audio, for a file of another kind, or for a thousand rows."""

    features: dict[str, float]
    members: list[tuple[str, float]]

    @classmethod
    def measure(
        cls, kind: InputKind, members: Sequence[Member], samples: Sequence[Sample]
    ) -> "Timings":
        """Time everything on the first rows, or on the first recording, which must hold speech."""
        features = {}
        scoring = {}
        for feature in features_of(member.pair for member in members):
            extract, amount = kind.timed_work(feature, samples)
            frames = extract()
            features[feature.name] = _milliseconds(extract) / amount
            for member in (each for each in members if each.pair.feature.name == feature.name):
                scoring[member.pair.name] = _milliseconds(partial(member.scores, frames)) / amount
        return cls(features, [(m.pair.feature.name, scoring[m.pair.name]) for m in members])

    def of(self, members: Iterable[int]) -> float:
        """Return the cost of some members. A feature that several use is made once."""
        features, scoring = zip(*(self.members[at] for at in members), strict=True)
        return float(sum(scoring) + sum(self.features[name] for name in sorted(set(features))))


def _milliseconds(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=3))
