"""What members think of a batch of samples: all that a combiner gets to see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints

REJECTED = -1

_ARRAYS = ("scores", "probabilities", "labels", "evidence")


@dataclass(frozen=True)
class Opinions:
    """The opinions of N members on n samples and M classes.

    Attributes:
        classes: The M class names.
        features: The name of each member's feature.
        scores: N x n x M raw scores; higher is better. Zero where unseen.
        probabilities: N x n x M, summing to one over the classes. Zero where unseen.
        labels: N x n indices into `classes`, or `REJECTED`.
        evidence: N x n counts of frames. Zero means that the member did not see the sample.
        summaries: For combiners that ask, each feature's n x dimensions mean frames; NaN
            where the feature is missing.
    """

    classes: tuple[str, ...]
    features: tuple[str, ...]
    scores: Floats
    probabilities: Floats
    labels: Ints
    evidence: Ints
    summaries: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.labels.shape[1])

    @property
    def seen(self) -> Bools:
        """N x n: whether the member had the sample's feature at all."""
        return self.evidence > 0

    def votes(self) -> Bools:
        """Return N x n x M: whether the member chose the class."""
        chosen: Bools = self.labels[:, :, None] == np.arange(len(self.classes))
        return chosen

    def mean_probabilities(self) -> Floats:
        """Return n x M: the mean over the members that saw each sample."""
        total = self.probabilities.sum(axis=0, dtype=np.float64)
        all_saw = self.evidence.min(initial=1) > 0  # Dividing by one number is much faster.
        total /= len(self.features) if all_saw else self.seen.sum(axis=0).clip(1)[:, None]
        return np.asarray(total)

    def take(self, samples: Ints | slice) -> "Opinions":
        """Return the opinions on some of the samples."""
        summaries = {name: rows[samples] for name, rows in self.summaries.items()}
        arrays: dict[str, Any] = {name: _columns(getattr(self, name), samples) for name in _ARRAYS}
        return replace(self, summaries=summaries, **arrays)

    def select(self, members: Sequence[int]) -> "Opinions":
        """Return the opinions of some of the members."""
        features = tuple(self.features[member] for member in members)
        summaries = {name: rows for name, rows in self.summaries.items() if name in features}
        arrays = {name: getattr(self, name)[list(members)] for name in _ARRAYS}
        return replace(self, features=features, summaries=summaries, **arrays)

    def hiding(self, member: int) -> "Opinions":
        """Return the opinions as they would be if one member had seen nothing."""
        arrays = {name: getattr(self, name).copy() for name in _ARRAYS}
        for name, values in arrays.items():
            values[member] = REJECTED if name == "labels" else 0
        return replace(self, **arrays)


def _columns(values: Floats, samples: Ints | slice) -> Floats:
    # Indexing by numbers would interleave the members in memory, which slows all that follows.
    return values[:, samples] if isinstance(samples, slice) else values.take(samples, axis=1)


@dataclass(frozen=True)
class TuningData:
    """What a combiner learns from.

    `truth` has each sample's class. Samples with the same number in `groups` are alike (one
    speaker's session), so anything held out should be whole groups.
    """

    opinions: Opinions
    truth: Ints
    groups: Ints
    seed: int = 0

    def take(self, samples: Ints) -> "TuningData":
        """Return some of the samples."""
        opinions = self.opinions.take(samples)
        return TuningData(opinions, self.truth[samples], self.groups[samples], self.seed)

    def select(self, members: Sequence[int]) -> "TuningData":
        """Return the same samples, as some of the members see them."""
        return replace(self, opinions=self.opinions.select(members))

    def rng(self) -> np.random.Generator:
        """Return a fresh generator, seeded by the run."""
        return np.random.default_rng(self.seed)
