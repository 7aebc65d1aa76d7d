"""The plain linear opinion pool."""

from polyfuse.core import MANY_CLASSES, Combiner, Floats, Opinions, normalise


class Mean(Combiner):
    """Supports each class by its mean probability over the members that saw the sample."""

    complexity = 0
    most_classes = MANY_CLASSES

    def support(self, opinions: Opinions) -> Floats:
        return opinions.mean_probabilities()

    def weights(self, opinions: Opinions) -> Floats:
        return normalise(opinions.seen.astype(float), axis=0)
