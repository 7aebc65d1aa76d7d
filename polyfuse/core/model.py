"""A trained recipe: everything needed to name or verify the speaker of a new sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.decision import Winners, with_rejections
from polyfuse.core.frames import Frames
from polyfuse.core.fusion import Fusion
from polyfuse.core.members import Member, form_opinions
from polyfuse.core.opinions import Opinions
from polyfuse.core.parts import Part, features_of
from polyfuse.core.recipe import Recipe
from polyfuse.core.scoring import Scoring
from polyfuse.core.threads import in_threads
from polyfuse.core.verification.normalisation import CLASS_FREE
from polyfuse.core.verification.verifier import STRANGER_RATE, Verifier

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
    #: For speakers enrolled on the spot, who may also be among the model's own cohort.
    spot_verifier: Verifier | None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.members[0].classes

    @property
    def features(self) -> list[Part[Extractor]]:
        return features_of(member.pair for member in self.members)

    def score(self, frames: Mapping[str, Frames]) -> Scoring:
        """Ask every member about a batch, given as frames by feature name."""
        batches = [frames[member.pair.feature.name] for member in self.members]
        each = in_threads if len(self.classes) >= _WORTH_THREADS else map
        scores = list(each(lambda at: self.members[at].scores(batches[at]), range(len(batches))))
        wanted = frames if self.fusion.combiner.uses_summaries else {}
        summaries = {name: batch.means().astype(np.float32) for name, batch in wanted.items()}
        return Scoring(np.stack(scores), np.stack([batch.counts for batch in batches]), summaries)

    def opinions(self, scoring: Scoring) -> Opinions:
        return with_rejections(form_opinions(self.members, scoring), self.member_thresholds)

    def llrs(self, scoring: Scoring) -> Floats:
        """Return samples x classes of log-likelihood ratios; NaN where there was no speech."""
        return scoring.by_clip(self.verifier.llrs)

    def stranger_threshold(self, false_accept: float | None = None) -> float:
        """Return the LLR that the best class must exceed for the speaker to count as known."""
        rate = false_accept or self.recipe.false_accept or STRANGER_RATE
        return self.verifier.stranger_threshold(rate, len(self.classes))

    def is_open_set(self, closed_set: bool, false_accept: float | None) -> bool:
        """Say whether to test for strangers. Stating a rate overrides a closed-set recipe."""
        stated = false_accept or self.recipe.false_accept
        return not closed_set and bool(stated or not self.recipe.closed_set)

    def obstacles_to_enrolling(self) -> list[str]:
        """Name the parts that are tied to the classes that they were trained on."""
        members = [m.pair.name for m in self.members if not m.classifier.can_enroll()]
        combiner = [self.fusion.part.name] if self.fusion.combiner.depends_on_classes() else []
        method = self.verifier.normaliser.method
        return members + combiner + ([] if method in CLASS_FREE else [f"{method} normalisation"])

    def enrolled(
        self, frames: Mapping[str, Mapping[str, Floats]], as_guests: bool = False
    ) -> "Model":
        """Return a copy that has learnt more speech, given by class and then by feature name."""
        members = (
            m.enrolled(
                {label: own[m.pair.feature.name] for label, own in frames.items()}, as_guests
            )
            for m in self.members
        )
        return replace(self, members=tuple(members))

    def without(self, label: str) -> "Model":
        return replace(self, members=tuple(member.without(label) for member in self.members))


def only_known(winners: Winners, llrs: Floats, threshold: float) -> Winners:
    """Mark as unknown the samples whose best class is not alike enough."""
    return replace(winners, unknown=~(llrs[np.arange(len(llrs)), winners.best] > threshold))
