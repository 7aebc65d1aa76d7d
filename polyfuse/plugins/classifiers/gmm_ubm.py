"""Mixtures whose means are adapted from a universal background model (MAP)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np

from polyfuse.core import Classifier, Floats, Frames, TrainingData, between, softmax
from polyfuse.plugins.classifiers.cosine import directions
from polyfuse.plugins.classifiers.mixtures import (
    Mixture,
    improve_mixture,
    moments,
    powers,
    start_mixture,
)
from polyfuse.plugins.scaling import centre_and_scale

# Frames a component, to start the background model and to train it. More changes nothing.
_START_FRAMES = 100
_TRAINING_FRAMES = 300
_STEPS = 6
_FLOOR = 0.01
_BATCH = 64
_CLASSES_AT_ONCE = 8
_RIDGE = 0.5


@dataclass(kw_only=True)
class AdaptedMixtures(Classifier):
    """Compares how a sample and each class pull at the means of one background mixture.

    Frames are aligned once, with the background model, so more classes cost almost nothing. A
    class keeps only its sums over frames, to which more speech can be added.

    Args:
        components: Diagonal Gaussians in the background model.
        relevance: How many frames a component needs before its own mean counts for half.
        scoring: The cosine between the two pulls, which lets fewer strangers in, or the mean
            log-likelihood ratio of the adapted mixture to the background.
        channel: How much of a pull that all components share is put down to the microphone
            and room, and removed.
        contrast: With cosine scoring, discount the likeness that other classes explain better.
    """

    components: Annotated[int, between(1, 4096)] = 128
    relevance: Annotated[float, between(0.01, 1000)] = 8
    scoring: Literal["cosine", "likelihood"] = "cosine"
    channel: Annotated[float, between(0, 1)] = 0.7
    contrast: bool = True

    scoring_settings = ("relevance", "scoring", "channel", "contrast")
    uses_background = True
    per_class = ("sums_",)
    extends_classes = True
    shares = "a background mixture fitted to all voices together"

    def least_frames(self) -> int:
        return 32

    def fit(self, data: TrainingData) -> Self:
        values = self._background_frames(data)
        self.centre_, self.scale_ = centre_and_scale(values)
        values = (values - self.centre_) / self.scale_
        start = start_mixture(values[: _START_FRAMES * self.components], self.components, _FLOOR)
        mixture = improve_mixture(start, values, _STEPS, _FLOOR)
        self.background_ = [array.astype(np.float32) for array in mixture]
        for stale in ("_coefficients", "_classes", "_rivalry"):
            vars(self).pop(stale, None)
        return self.fit_classes(data)

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        return {"sums_": self._sums(values) + (known["sums_"] if known else 0)}

    def score(self, frames: Frames) -> Floats:
        batches = np.array_split(np.arange(len(frames)), -(-len(frames) // _BATCH))
        sums = (np.stack([self._sums(values) for values in frames.take(b)]) for b in batches)
        return np.concatenate([self._compare(*self._pulls(each)) for each in sums])

    def probabilities(self, scores: Floats) -> Floats:
        # Cosines of whole supervectors differ by tenths, and mean log-likelihoods by units.
        return softmax(scores * (40 if self.scoring == "cosine" else 4))

    def _background_frames(self, data: TrainingData) -> Floats:
        """Draw frames evenly from every voice, in random order."""
        sources = [data.background] if data.background else [data, data.copies]
        voices = [v for source in sources if source for v in source.by_class() if len(v)]
        rng = data.rng()
        most = -(-_TRAINING_FRAMES * self.components // len(voices))
        drawn = [voice[rng.permutation(len(voice))[:most]] for voice in voices]
        return rng.permutation(np.concatenate(drawn))

    def _sums(self, values: Floats) -> Floats:
        """Return components x (1 + dimensions): each one's count of frames, and their sum."""
        expanded = powers((values - self.centre_) / self.scale_)
        sums = moments(self._coefficients, expanded, columns=1 + values.shape[1])
        return sums.astype(np.float32)

    def _pulls(self, sums: Floats) -> tuple[Floats, Floats]:
        """Return counts, and summed distances from the background means in standard deviations."""
        _, means, variances = self.background_
        counts = sums[:, :, :1]
        precision = variances**-0.5
        pulls = (sums[:, :, 1:] - counts * means) * precision
        shift = np.einsum("scd,cd->sd", pulls, precision) / (counts[:, :, 0] @ precision**2)
        return counts, pulls - self.channel * counts * precision * shift[:, None, :]

    @cached_property
    def _coefficients(self) -> Floats:
        return Mixture(*self.background_).coefficients()

    @cached_property
    def _classes(self) -> tuple[Floats, Floats]:
        """How far MAP moves each mean of each class, and each such move's squared length."""
        sums = vars(self)["sums_"]
        moves = np.empty_like(sums[:, :, 1:])
        for at in range(0, len(sums), _CLASSES_AT_ONCE):
            counts, pulls = self._pulls(sums[at : at + _CLASSES_AT_ONCE])
            np.divide(pulls, counts + self.relevance, out=moves[at : at + _CLASSES_AT_ONCE])
        return moves.reshape(len(moves), -1).T, np.vecdot(moves, moves).T

    def _compare(self, counts: Floats, pulls: Floats) -> Floats:
        moves, squares = self._classes
        if self.scoring == "likelihood":
            gains = pulls.reshape(len(pulls), -1) @ moves - counts[:, :, 0] @ squares / 2
            return np.asarray(gains / counts.sum(axis=1))
        # A short sample meets few components, so a class's length is taken over those alone.
        heard = (counts / (counts + self.relevance) ** 2)[:, :, 0]
        lengths = np.sqrt(heard / heard.mean(axis=1, keepdims=True) @ squares)
        cosines: Floats = (
            directions(pulls / (counts + self.relevance)) @ moves / lengths.clip(1e-12)
        )
        return self._contrasted(cosines) if self.contrast else cosines

    @cached_property
    def _rivalry(self) -> tuple[Floats, Floats]:
        """The regularised inverse of the classes' cosines, and their cosines with the guests."""
        moves, squares = self._classes
        count = moves.shape[1] - self.guests
        lengths = np.sqrt(squares.sum(axis=0)).clip(1e-12)
        cosines = moves[:, :count].T @ moves / lengths[:count, None] / lengths
        return _inverse(cosines[:, :count] + _RIDGE * np.eye(count)), cosines[:, count:]

    def _contrasted(self, cosines: Floats) -> Floats:
        """Return each class's weight in a ridge regression of the sample on the classes.

        A guest gets the weight that it would have if it alone were added.
        """
        inverse, likeness = self._rivalry
        own = cosines[:, : len(inverse)] @ inverse
        unexplained = 1 + _RIDGE - (likeness * (inverse @ likeness)).sum(axis=0)
        guests = (cosines[:, len(inverse) :] - own @ likeness) / unexplained
        return np.asarray((1 + _RIDGE) * np.hstack([own, guests]))


def _inverse(matrix: Floats) -> Floats:
    """Invert a positive definite matrix by halves: twice numpy's speed for 1,000 classes."""
    if (half := len(matrix) // 2) < 64:
        return np.linalg.inv(matrix)
    first = _inverse(matrix[:half, :half])
    explained = first @ matrix[:half, half:]
    second = _inverse(matrix[half:, half:] - matrix[half:, :half] @ explained)
    across = -explained @ second
    return np.block([[first - across @ explained.T, across], [across.T, second]])
