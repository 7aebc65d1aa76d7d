"""The linear combination for different features (Chen, Wang and Chi, 1997, Eq. 4-21)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Self

import numpy as np

from polyfuse.core import Bools, Floats, Ints, Opinions, TuningData, between
from polyfuse.plugins.combiners.gates import Gate, View, em_step, mixing, uniform_gates
from polyfuse.plugins.combiners.pooling import LinearPool, pool
from polyfuse.plugins.scaling import centre_and_scale, covariance

_FOLDS = 3


@dataclass(kw_only=True)
class GatedPool(LinearPool):
    """A weighted mean of probabilities, with weights from one Gaussian gate for each feature.

    Args:
        shrinkage: How far to move each member's covariance towards that of all samples.
        dimensions: Each gate sees at most this many principal components; none means all.
        steps: The most EM steps.
        early_stop: Take only as many steps as clearly help on held-out groups, which may be
            none. The pool is then the plain mean.
    """

    shrinkage: Annotated[float, between(0, 1)] = 0.5
    dimensions: Annotated[int, between(1, 1024)] | None = 8
    steps: Annotated[int, between(0, 1000)] = 20
    early_stop: bool = True

    uses_summaries = True
    complexity = 7

    def fit(self, data: TuningData) -> Self:
        opinions = data.opinions
        self.projections_ = [_projection(rows, self.dimensions) for rows in _summaries(opinions)]
        problem = _Problem(self._views(opinions), opinions.probabilities, opinions.seen, data.truth)
        self.steps_ = self._steps_that_help(problem, data.groups) if self.early_stop else self.steps
        gates = next(islice(problem.em(self.shrinkage), self.steps_, None))
        self.gates_ = [list(gate) for gate in gates]
        return self

    def weights(self, opinions: Opinions) -> Floats:
        """Return members x samples: each member's weight in the pool."""
        gates = [Gate(*gate) for gate in self.gates_]
        weights: Floats = mixing(gates, self._views(opinions), opinions.seen).sum(axis=0)
        return weights

    def depends_on_classes(self) -> bool:
        return False

    def _views(self, opinions: Opinions) -> list[View]:
        both = zip(_summaries(opinions), self.projections_, strict=True)
        return [_project(rows, *projection) for rows, projection in both]

    def _steps_that_help(self, problem: "_Problem", groups: Ints) -> int:
        """Return the step with the best held-out likelihood among those that clearly help."""
        groups = np.unique(groups, return_inverse=True)[1]
        if groups.max() + 1 < _FOLDS:
            return 0
        likelihood, right = np.zeros((2, self.steps + 1, len(groups)))
        for fold in range(_FOLDS):
            held = groups % _FOLDS == fold
            held_out = problem.take(held)
            path = problem.take(~held).em(self.shrinkage)
            for step, gates in enumerate(islice(path, self.steps + 1)):
                likelihood[step, held], right[step, held] = held_out.judge(gates)
        helps = _clearly_gains(likelihood, groups) & _clearly_gains(right, groups)
        return int(np.where(helps, likelihood.sum(axis=1), -np.inf).argmax())


@dataclass(frozen=True)
class _Problem:
    views: list[View]
    probabilities: Floats
    seen: Bools
    truth: Ints

    def take(self, samples: Bools) -> "_Problem":
        views = [view.take(samples) for view in self.views]
        probabilities = self.probabilities[:, samples]
        return _Problem(views, probabilities, self.seen[:, samples], self.truth[samples])

    def em(self, shrinkage: float) -> Iterator[list[Gate]]:
        """Yield the uniform start, then the gates after each step."""
        likelihoods = self.probabilities[:, np.arange(len(self.truth)), self.truth]
        gates = uniform_gates(self.views, len(self.seen))
        while True:
            yield gates
            gates = em_step(
                self.views, mixing(gates, self.views, self.seen), likelihoods, shrinkage
            )

    def judge(self, gates: list[Gate]) -> tuple[Floats, Bools]:
        """Return each sample's log-likelihood (Eq. 9), and whether the pool gets it right."""
        support = pool(mixing(gates, self.views, self.seen).sum(axis=0), self.probabilities)
        of_truth = support[np.arange(len(support)), self.truth]
        return np.log(of_truth + 1e-12), of_truth == support.max(axis=1)


def _summaries(opinions: Opinions) -> list[Floats]:
    return [opinions.summaries[feature] for feature in dict.fromkeys(opinions.features)]


def _clearly_gains(values: Floats, groups: Ints) -> Bools:
    """Say which steps beat the start by two standard errors, counting each group once."""
    gains = np.stack([np.bincount(groups, weights=row - values[0]) for row in values])
    clear: Bools = gains.mean(axis=1) > 2 * gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    return clear


def _projection(summaries: Floats, dimensions: int | None) -> list[Floats]:
    """Return the centre and the matrix that whiten a feature's leading principal components."""
    rows = summaries[np.isfinite(summaries).all(axis=1)]
    if not rows.size:
        return [np.zeros(0), np.zeros((0, 1))]
    centre, scale = centre_and_scale(rows)
    variances, axes = np.linalg.eigh(covariance(rows / scale))
    kept = np.flatnonzero(variances > 1e-9)[::-1][:dimensions]
    if not len(kept):
        return [centre, np.zeros((len(centre), 1))]
    return [centre, axes[:, kept] / np.sqrt(variances[kept]) / scale[:, None]]


def _project(summaries: Floats, centre: Floats, matrix: Floats) -> View:
    present: Bools = np.isfinite(summaries).sum(axis=1) > 0
    if summaries.shape[1] != len(centre):
        # No sample has the feature, now or in tuning.
        return View(np.zeros((matrix.shape[1], len(summaries))), present)
    return View(matrix.T @ np.where(present[:, None], summaries - centre, 0).T, present)
