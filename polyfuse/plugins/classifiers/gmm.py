"""Gaussian mixture models (Chen, Wang and Chi, 1997, Eq. 41)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from polyfuse.core import Floats, FrameClassifier, TrainingData, between, log_sum_exp
from polyfuse.plugins.classifiers.mixtures import Mixture, improve_mixture, powers, start_mixture
from polyfuse.plugins.scaling import FAR, centre_and_scale


@dataclass(kw_only=True)
class GaussianMixtures(FrameClassifier):
    """Scores a frame by its log-likelihood under each class's mixture, after standardising.

    Args:
        components: Diagonal Gaussians in each mixture.
        steps: EM steps.
        floor: Added to every variance, as a share of the variance over all classes.
    """

    components: Annotated[int, between(1, 4096)] = 32
    steps: Annotated[int, between(0, 1000)] = 10
    floor: Annotated[float, between(0.0001, 10)] = 0.1

    learns_from_rivals = False
    per_class = ("weights_", "means_", "variances_")
    shares = "the mean and scale of all speakers' frames"

    def least_frames(self) -> int:
        return self.components

    def fit(self, data: TrainingData) -> Self:
        self.centre_, self.scale_ = centre_and_scale(data.frames.values)
        vars(self).pop("_coefficients", None)
        return self.fit_classes(data)

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        values = self._standardised(values)
        start = start_mixture(values, self.components, self.floor)
        mixture = improve_mixture(start, values, self.steps, self.floor)
        return dict(zip(self.per_class, mixture, strict=True))

    def score_frames(self, values: Floats) -> Floats:
        classes, _, width = self._coefficients.shape
        densities = self._coefficients.reshape(-1, width) @ powers(self._standardised(values)).T
        return log_sum_exp(densities.reshape(classes, -1, len(values)), axis=1).T

    @cached_property
    def _coefficients(self) -> Floats:
        return Mixture(*(vars(self)[name] for name in self.per_class)).coefficients()

    def _standardised(self, values: Floats) -> Floats:
        scaled: Floats = (values - self.centre_) / self.scale_
        return scaled.clip(-FAR, FAR)
