"""Scores samples as they are read, a block at a time, keeping none of their features."""

from dataclasses import dataclass

from polyfuse.core.model import Model
from polyfuse.core.scoring import Scoring
from polyfuse.extraction.kind import Extracted
from polyfuse.extraction.units import Block, Units


@dataclass(frozen=True)
class Scored:
    """The units of so many samples, and the members' scores of each unit."""

    samples: int
    units: Units
    scoring: Scoring

    @classmethod
    def of(cls, model: Model, extracted: Extracted) -> "Scored":
        scored = [(block.units, model.score(block.frames)) for block in extracted.blocks]
        if not scored:
            nothing = Block.join([], extracted.features)
            scored = [(nothing.units, model.score(nothing.frames))]
        units, scorings = zip(*scored, strict=True)
        return cls(len(extracted.places), Units.join(units), Scoring.join(scorings))

    def whole(self) -> Scoring:
        """Return the samples' own scores."""
        return self.scoring.pooled(self.units.owners, self.units.weights, self.samples)
