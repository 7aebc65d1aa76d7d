"""Decision templates."""

from typing import Self

import numpy as np

from polyfuse.core import Combiner, Floats, Ints, Opinions, TuningData


class DecisionTemplates(Combiner):
    """Supports each class by how like its mean tuning opinions the sample's opinions are.

    Likeness is one less half the squared distance, averaged over the members that saw the sample.
    """

    complexity = 4

    def fit(self, data: TuningData) -> Self:
        members = zip(data.opinions.probabilities, data.opinions.seen, strict=True)
        self.templates_ = np.stack([_templates(p[seen], data.truth[seen]) for p, seen in members])
        return self

    def support(self, opinions: Opinions) -> Floats:
        seen = opinions.seen
        probabilities = opinions.probabilities.astype(np.float64)
        squares = (
            np.einsum("jtk,jtk->t", probabilities, probabilities)[:, None]
            - 2 * (probabilities @ self.templates_.swapaxes(1, 2)).sum(axis=0)
            + seen.T @ np.vecdot(self.templates_, self.templates_)
        )
        return np.asarray((1 - squares / (2 * seen.sum(axis=0).clip(1))[:, None]).clip(1e-9))

    def depends_on_classes(self) -> bool:
        return True


def _templates(probabilities: Floats, truth: Ints) -> Floats:
    """Return each class's mean probabilities. One with no samples is taken to be typical."""
    classes = probabilities.shape[1]
    sums = np.zeros((classes, classes))
    counts = np.bincount(truth, minlength=classes)[:, None]
    np.add.at(sums, truth, probabilities)
    own = np.trace(sums) / len(truth) if len(truth) else 1 / classes
    typical = np.where(np.eye(classes), own, (1 - own) / max(classes - 1, 1))
    return np.asarray(np.where(counts > 0, sums / counts.clip(1), typical))
