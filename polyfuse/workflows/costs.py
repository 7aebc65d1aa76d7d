"""Times what each member costs to score, on a little of the user's own data."""

import timeit
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from polyfuse.audio import Recording, Waveform
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.members import Member
from polyfuse.core.parts import Part, features_of
from polyfuse.datasets.samples import Sample
from polyfuse.workflows.extraction import checked_frames
from polyfuse.workflows.rows import row_frames

_SECONDS = 4
_ROWS = 1000


@dataclass(frozen=True)
class Costs:
    """Milliseconds for a second of audio, for a file of another kind, or for a thousand rows."""

    features: dict[str, float]
    members: list[tuple[str, float]]

    @classmethod
    def measure(cls, members: Sequence[Member], samples: Sequence[Sample]) -> "Costs":
        """Time everything on the first rows, or on the first recording, which must hold speech."""
        features, scoring = {}, {}
        for feature in features_of(member.pair for member in members):
            extract, amount = _extraction(feature, samples)
            frames, features[feature.name] = extract(), _milliseconds(extract) / amount
            for member in (each for each in members if each.pair.feature.name == feature.name):
                scoring[member.pair.name] = _milliseconds(partial(member.scores, frames)) / amount
        return cls(features, [(m.pair.feature.name, scoring[m.pair.name]) for m in members])

    def of(self, members: Iterable[int]) -> float:
        """Return the cost of some members. A feature that several use is made once."""
        features, scoring = zip(*(self.members[at] for at in members), strict=True)
        return float(sum(scoring) + sum(self.features[name] for name in sorted(set(features))))


def _extraction(
    feature: Part[Extractor], samples: Sequence[Sample]
) -> tuple[Callable[[], Frames], float]:
    """Return a function that makes some frames, and how many units of data they stand for."""
    extractor, sample = feature.new(), samples[0]

    def frames_of(source: object) -> Frames:
        return Frames.stack([checked_frames(feature, extractor, source).values])

    if extractor.input == "row":
        return partial(row_frames, samples[:_ROWS], feature), len(samples[:_ROWS]) / _ROWS
    if extractor.input == "path":
        return partial(frames_of, sample.path), 1
    with closing(Recording(sample.path, sample.channel)) as recording:
        _, piece = next(recording.pieces(sample.start, sample.start + _SECONDS))
    # A new waveform each time, since one remembers its analyses.
    return lambda: frames_of(Waveform(piece.samples, piece.rate)), piece.seconds


def _milliseconds(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=3))
