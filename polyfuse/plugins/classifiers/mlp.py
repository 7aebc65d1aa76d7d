"""The multilayer perceptron (Chen, Wang and Chi, 1997, section 5.2.3)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self, TypeAlias

import numpy as np
from msgspec import Meta

from polyfuse.core import Floats, FrameClassifier, TrainingData, between, normalise, softmax
from polyfuse.plugins.network import logits, train_network
from polyfuse.plugins.scaling import centre_and_scale

Units: TypeAlias = Annotated[int, between(1, 4096)]

_BATCH = 256


@dataclass(kw_only=True)
class Perceptron(FrameClassifier):
    """Scores a frame by a network's probability for each class.

    Args:
        hidden: Hidden units, or a list of sizes to choose from by 2-fold cross-validation.
        epochs: Passes over the training frames.
        decay: The weight of the L2 penalty.
    """

    hidden: Units | Annotated[list[Units], Meta(min_length=1)] = 32
    epochs: Annotated[int, between(1, 1000)] = 40
    decay: Annotated[float, between(0, 1)] = 0.0001

    def least_frames(self) -> int:
        return 32

    def fit(self, data: TrainingData) -> Self:
        self.centre_, self.scale_ = centre_and_scale(data.frames.values)
        classes = [(values - self.centre_) / self.scale_ for values in data.by_class()]
        if isinstance(self.hidden, list):
            hidden = max(self.hidden, key=lambda size: self._validate(classes, size, data))
        else:
            hidden = self.hidden
        self.layers_ = self._train(classes, hidden, data.rng())
        return self

    def score_frames(self, values: Floats) -> Floats:
        return softmax(logits(self.layers_, (values - self.centre_) / self.scale_))

    def probabilities(self, scores: Floats) -> Floats:
        return normalise(scores)

    def _train(self, classes: list[Floats], hidden: int, rng: np.random.Generator) -> list[Floats]:
        counts = np.array([len(values) for values in classes])
        labels = np.repeat(np.arange(len(classes)), counts)
        # Classes are drawn equally often, so that whoever talked most is not favoured.
        steps = self.epochs * max(len(labels) // _BATCH, 10)
        drawn = rng.integers(len(classes), size=(steps, _BATCH), dtype=np.int32)
        batches = (counts.cumsum() - counts)[drawn] + rng.integers(counts[drawn])
        rows = np.arange(len(classes))[:, None]
        return train_network(
            np.concatenate(classes),
            targets=lambda batch: labels[batch] == rows,
            batches=batches,
            hidden=hidden,
            activation=partial(softmax, axis=0),
            rng=rng,
            rate=0.02,
            decay=self.decay,
        )

    def _validate(self, classes: list[Floats], hidden: int, data: TrainingData) -> float:
        """Return the frame accuracy on each half of every class, trained on the other half."""
        halves = list(zip(*(np.array_split(values, 2) for values in classes), strict=True))
        right = []
        for training, held_out in (halves, halves[::-1]):
            layers = self._train(list(training), hidden, data.rng())
            right += [
                (logits(layers, v).argmax(axis=1) == k).mean() for k, v in enumerate(held_out)
            ]
        return float(np.mean(right))
