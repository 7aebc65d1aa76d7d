"""A trained recipe: everything needed to name a new sample, or to verify a claim to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.frames import Frames
from polyfuse.core.fusion import Fusion
from polyfuse.core.members import Member
from polyfuse.core.parts import Part, features_of
from polyfuse.core.recipe import Recipe
from polyfuse.core.scoring import Scoring
from polyfuse.core.threads import in_threads
from polyfuse.core.verification.normalisation import CLASS_FREE
from polyfuse.core.verification.verifier import CLAIM_RATE, STRANGER_RATE, Verifier, valid_rate

# From this many classes, members spend their time in large products, which release the GIL.
_WORTH_THREADS = 200


@dataclass(frozen=True)
class Model:
    """Members and their combiner, each with its rejection threshold, and a verifier."""

    recipe: Recipe
    members: tuple[Member, ...]
    member_thresholds: tuple[float, ...]
    fusion: Fusion
    threshold: float
    verifier: Verifier
    #: For guests: classes enrolled for one command, which may also be among the model's own.
    guest_verifier: Verifier | None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.members[0].classes

    @property
    def features(self) -> list[Part[Extractor]]:
        return features_of(member.pair for member in self.members)

    @property
    def cohort(self) -> int:
        """How many of the classes are the model's own. The rest are guests."""
        return len(self.classes) - self.members[0].classifier.guests

    def score(self, frames: Mapping[str, Frames]) -> Scoring:
        """Ask every member about a batch, given as frames by feature name."""
        batches = [frames[member.pair.feature.name] for member in self.members]
        each = in_threads if len(self.classes) >= _WORTH_THREADS else map
        scores = list(each(lambda at: self.members[at].scores(batches[at]), range(len(batches))))
        wanted = frames if self.fusion.combiner.uses_summaries else {}
        summaries = {name: batch.means().astype(np.float32) for name, batch in wanted.items()}
        return Scoring(np.stack(scores), np.stack([batch.counts for batch in batches]), summaries)

    def stranger_threshold(self, false_accept: float | None = None) -> float:
        """Return the LLR that the best class must exceed for a sample to count as known."""
        rate = false_accept or self.recipe.false_accept or STRANGER_RATE
        return self.verifier.stranger_threshold(rate, len(self.classes))

    def test_for_strangers(self, closed_set: bool, false_accept: float | None) -> float | None:
        """Return the threshold, unless there is no test. A rate overrides a closed-set recipe."""
        rate = valid_rate(false_accept)
        is_made = not closed_set and bool(rate or self.recipe.tests_for_strangers)
        return self.stranger_threshold(rate) if is_made else None

    def claim_threshold(self, false_accept: float | None = None) -> float:
        """Return the LLR that a claim must exceed."""
        rate = valid_rate(false_accept) or self.recipe.false_accept or CLAIM_RATE
        return self.verifier.claim_threshold(rate)

    def obstacles_to_enrolling(self) -> list[str]:
        """Name the parts that are tied to the classes that they were trained on."""
        members = [m.pair.name for m in self.members if not m.classifier.can_enroll()]
        combiner = [self.fusion.part.name] if self.fusion.combiner.depends_on_classes() else []
        method = self.verifier.normaliser.method
        return members + combiner + ([] if method in CLASS_FREE else [f"{method} normalisation"])

    def enrolled(
        self, frames: Mapping[str, Mapping[str, Floats]], as_guests: bool = False
    ) -> "Model":
        """Return a copy that has learnt more frames, given by class and then by feature name."""
        members = (
            m.enrolled(
                {label: own[m.pair.feature.name] for label, own in frames.items()}, as_guests
            )
            for m in self.members
        )
        return replace(self, members=tuple(members))

    def with_guests(self, frames: Mapping[str, Mapping[str, Floats]]) -> "Model":
        """Return a copy with more classes, which sway no other's score."""
        return replace(self.enrolled(frames, True), verifier=self.guest_verifier or self.verifier)

    def as_all_guests(self) -> "Model":
        return replace(self, members=tuple(member.as_all_guests() for member in self.members))

    def without(self, label: str) -> "Model":
        return replace(self, members=tuple(member.without(label) for member in self.members))
