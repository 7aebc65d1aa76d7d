"""A support vector machine with an RBF kernel, for rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from polyfuse.core import Floats, Ints, between, log_sum_exp
from polyfuse.plugins.classifiers.kernel_machines import anchored, kernel, lifted
from polyfuse.plugins.classifiers.rows import RowClassifier
from polyfuse.plugins.neighbours import blocks
from polyfuse.plugins.scaling import FAR

# Up to this many rows the whole kernel is one matrix product, far quicker than libsvm's loops.
_WHOLE_KERNEL = 4000


@dataclass(kw_only=True)
class Svm(RowClassifier):
    """One machine for each two classes, whose margins are coupled into probabilities.

    With the odds of i against j as exp(slope x margin), class i gets 1 / (1 + the sum of the odds
    against it). The slope is a setting, since fitting it takes five more trainings.

    Args:
        cost: The penalty on a row inside the margin; scikit-learn's C.
        gamma: The kernel is exp(-gamma x the mean squared difference of the columns).
        slope: The log-odds at a margin of one.
    """

    cost: Annotated[float, between(1e-6, 1e9)] = 3
    gamma: Annotated[float, between(1e-6, 1e6)] = 1
    slope: Annotated[float, between(0.01, 100)] = 3
    rows: Annotated[int, between(2, 10**9)] = 20_000

    def learn(self, values: Floats, labels: Ints) -> None:
        from sklearn.svm import SVC  # Slow to import, and scoring never needs it.

        self.gamma_ = self.gamma / max(float(values.var(axis=0).sum()), 1)
        if len(values) <= _WHOLE_KERNEL:
            solver = SVC(C=self.cost, kernel="precomputed")
            solver.fit(kernel(anchored(values), lifted(values, self.gamma_)), labels)
        else:
            solver = SVC(C=self.cost, gamma=self.gamma_).fit(values, labels)
        vars(self).pop("_by_class", None)
        # scikit-learn turns the signs round when there are two classes.
        sign = -1 if len(solver.classes_) == 2 else 1
        self.vectors_ = values[solver.support_]
        self.ends_ = solver.n_support_.cumsum()
        self.duals_ = sign * solver.dual_coef_.T
        self.biases_ = sign * solver.intercept_

    def logits(self, values: Floats) -> Floats:
        width = max(len(self.ends_) ** 2, int(np.diff(self.ends_, prepend=0).max()))
        # A class's margin against itself is zero, which supplies the 1 of the sum.
        odds = (-self.slope * self.margins(values[block]) for block in blocks(len(values), width))
        return -np.concatenate([log_sum_exp(against) for against in odds])

    def margins(self, values: Floats) -> Floats:
        """Return rows x classes x classes: how far the row is on the first class's side."""
        classes = np.arange(len(self.ends_))
        lifts = lifted(values.clip(-FAR, FAR), self.gamma_)
        sums = np.zeros((len(values), len(classes), len(classes)))
        for own, (anchors, duals) in enumerate(self._by_class):
            sums[:, own, classes != own] = (duals @ kernel(anchors, lifts)).T
        first, second = np.triu_indices(len(classes), 1)
        sums[:, first, second] += self.biases_
        return np.asarray((sums + sums.swapaxes(1, 2)) * np.sign(classes - classes[:, None]))

    @cached_property
    def _by_class(self) -> list[tuple[Floats, Floats]]:
        """Each class's support vectors, and their weights against every other class."""
        anchors = np.split(anchored(self.vectors_), self.ends_[:-1])
        duals = np.split(self.duals_.T.astype(np.float32), self.ends_[:-1], axis=1)
        return list(zip(anchors, duals, strict=True))
