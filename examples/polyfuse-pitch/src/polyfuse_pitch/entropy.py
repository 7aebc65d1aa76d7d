"""A pool whose weights come from the opinions themselves, so it needs no tuning."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions, between, normalise


@dataclass(kw_only=True)
class InverseEntropy(Combiner):
    """Averages the members' probabilities, each weighted by one over its entropy.

    Args:
        floor: Added to every entropy, in nats, so that a certain member cannot take all the say.
    """

    floor: Annotated[float, between(0.0001, 10)] = 0.1

    def support(self, opinions: Opinions) -> Floats:
        return np.einsum("ms,msc->sc", self.weights(opinions), opinions.probabilities)

    def weights(self, opinions: Opinions) -> Floats:
        shares = opinions.probabilities
        entropy = -np.vecdot(shares, np.log(shares.clip(1e-30)))
        return normalise(opinions.seen / (entropy + self.floor), axis=0)
