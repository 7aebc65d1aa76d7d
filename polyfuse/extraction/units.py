"""Units are what members score: the clips of a recording, or whole files or rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polyfuse.audio.clips import Clip
from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.parts import Part

_NO_CLIPS = np.zeros((0, len(Clip._fields)))


@dataclass(frozen=True)
class Units:
    """The units of some samples, in their order. A sample may have none."""

    #: Each one's sample.
    owners: Ints
    #: Each one's say in its sample's score.
    weights: Floats
    #: A row of `Clip` for each, if they are cut from recordings.
    clips: Floats = field(default_factory=_NO_CLIPS.copy)

    @classmethod
    def one_each(cls, samples: int) -> "Units":
        return cls(np.arange(samples), np.ones(samples))

    @classmethod
    def of_clips(cls, clips: Sequence[Clip]) -> "Units":
        """Take the clips of one recording."""
        speech = np.array([clip.speech for clip in clips])
        return cls(np.zeros(len(clips), dtype=np.int64), speech, np.array(clips, dtype=float))

    @classmethod
    def join(cls, parts: Iterable["Units"]) -> "Units":
        columns = (vars(part).values() for part in (cls.one_each(0), *parts))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, units: Ints) -> "Units":
        clips = self.clips[units] if len(self.clips) else self.clips
        return Units(self.owners[units], self.weights[units], clips)

    def owned_by(self, samples: Sequence[int] | Ints) -> "Units":
        """Number the samples anew."""
        return replace(self, owners=np.asarray(samples, dtype=np.int64)[self.owners])

    def column(self, name: str) -> Floats:
        """Return one field of every clip."""
        return self.clips[:, Clip._fields.index(name)]

    def weight_of(self, samples: int) -> Floats:
        """Return the total weight of each of so many samples."""
        return np.bincount(self.owners, self.weights, samples)


@dataclass(frozen=True)
class Block:
    """Some units, with their features by name."""

    units: Units
    frames: dict[str, Frames]
    #: Where each frame lies in its sample, for segments. Rows have no such thing.
    times: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def join(cls, blocks: Sequence["Block"], features: Sequence[Part[Extractor]]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        frames, times = {}, {}
        for feature in features:
            name = feature.name
            frames[name] = stacked(feature, [unit for b in blocks for unit in b.frames[name]])
            times[name] = np.concatenate([np.zeros(0), *(b.times.get(name, ()) for b in blocks)])
        return cls(Units.join(block.units for block in blocks), frames, times)

    def take(self, units: Ints) -> "Block":
        frames = {name: each.picked(units) for name, each in self.frames.items()}
        return Block(self.units.take(units), frames)


def stacked(feature: Part[Extractor], units: Sequence[Floats]) -> Frames:
    """Join one feature of several units."""
    if len({values.shape[1] for values in units if len(values)}) > 1:
        raise feature.fault("returned frames of different widths.")
    return Frames.stack(units)
