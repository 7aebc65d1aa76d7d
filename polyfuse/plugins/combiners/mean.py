"""The plain linear opinion pool."""

from polyfuse.core import Combiner, Floats, Opinions


class Mean(Combiner):
    """Supports each class by its mean probability over the members that saw the sample."""

    def support(self, opinions: Opinions) -> Floats:
        return opinions.mean_probabilities()
