"""A trained recipe: everything needed to name the class of a new sample."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.fusion import Fusion
from polyfuse.core.members import Member, gather_opinions
from polyfuse.core.opinions import Opinions
from polyfuse.core.parts import Part, features_of
from polyfuse.core.recipe import Recipe


@dataclass(frozen=True)
class Model:
    """Members and their combiner, each with its rejection threshold."""

    recipe: Recipe
    members: tuple[Member, ...]
    member_thresholds: tuple[float, ...]
    fusion: Fusion
    threshold: float

    @property
    def classes(self) -> tuple[str, ...]:
        return self.members[0].classes

    @property
    def features(self) -> list[Part[Extractor]]:
        return features_of(member.pair for member in self.members)

    def opinions(self, frames: Mapping[str, Frames]) -> Opinions:
        """Ask every member about a batch, given as frames by feature name."""
        scored = [member.score(frames[member.pair.feature.name]) for member in self.members]
        wanted = frames if self.fusion.combiner.uses_summaries else {}
        summaries = {name: batch.means().astype(np.float32) for name, batch in wanted.items()}
        return gather_opinions(self.members, scored, self.member_thresholds, summaries)
