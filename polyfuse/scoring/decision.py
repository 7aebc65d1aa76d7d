"""What a model makes of its members' scores. Whatever uses a stored model comes through here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.decision import Winners
from polyfuse.core.members import form_opinions
from polyfuse.core.model import Model
from polyfuse.core.opinions import Opinions
from polyfuse.core.scoring import Scoring


@dataclass(frozen=True)
class Decision:
    model: Model
    scoring: Scoring
    #: The LLR that the best class must exceed, if there is a test for strangers.
    stranger_threshold: float | None = None

    @cached_property
    def opinions(self) -> Opinions:
        return form_opinions(self.model.members, self.scoring, self.model.member_thresholds)

    @cached_property
    def support(self) -> Floats:
        """The combiner says who it is: samples x classes."""
        return self.model.fusion.support(self.opinions)

    @cached_property
    def llrs(self) -> Floats:
        """The verifier says how alike each class is: samples x classes, NaN with no evidence."""
        return self.model.verifier.llrs_of(self.scoring, self.model.cohort)

    @cached_property
    def winners(self) -> Winners:
        winners = self.model.fusion.winners(self.opinions, self.support)
        if self.stranger_threshold is None:
            return winners
        own = self.llrs[np.arange(len(self.llrs)), winners.best]
        return replace(winners, unknown=~(own > self.stranger_threshold))
