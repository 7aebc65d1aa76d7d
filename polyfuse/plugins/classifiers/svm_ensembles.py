"""Ensembles of support vector machines (Lei, Yang and Wu, 2006)."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np

from polyfuse.core import (
    Floats,
    FrameClassifier,
    Ints,
    TrainingData,
    between,
    fit_log_odds,
    in_threads,
    log_sum_exp,
    softmax,
)
from polyfuse.plugins.classifiers.clustering import codebook, nearest
from polyfuse.plugins.classifiers.kernel_machines import anchored, kernel, lifted, solve
from polyfuse.plugins.scaling import centre_and_scale

#: Trains a machine on some of a class's frames, and returns its output on those.
Train: TypeAlias = Callable[[Ints], Floats]

# The most impostors in the pool, and their frames on which sigmoids are fitted.
_MOST_IMPOSTORS = 100
_PROBES = 2000


@dataclass(kw_only=True)
class Ensemble(FrameClassifier):
    """Several machines for each class, all against one pool of the impostors' frames.

    Args:
        machines: Machines for each class: the paper's M.
        scoring: The largest output (Eq. 8), or the log of mixed probabilities (Eq. 10-13).
        representatives: k-means centres that stand for each subset and each impostor.
        gamma: The kernel's 1 / (2 sigma^2), on standardised frames; by default 2.5 / dimensions.
        cost: The soft margin's C, with the two classes balanced.
    """

    machines: Annotated[int, between(1, 64)] = 8
    scoring: Literal["distance", "probability"] = "probability"
    representatives: Annotated[int, between(2, 1000)] = 100
    gamma: Annotated[float, between(1e-6, 100)] | None = None
    cost: Annotated[float, between(1e-3, 1e4)] = 2

    scoring_settings = ("scoring",)
    uses_background = background_replaces_rivals = True
    per_class = ("vectors_", "positives_", "negatives_", "biases_", "sigmoids_", "sizes_")
    shares = "the background speakers' frames, and the mean of all machines' sigmoids"

    @abstractmethod
    def grow(self, values: Floats, train: Train) -> None:
        """Call `train` once for each machine of a class."""

    def least_frames(self) -> int:
        return max(32, self.machines)

    def can_enroll(self) -> bool:
        return self.has_background_  # Otherwise every class is in the others' machines.

    def fit(self, data: TrainingData) -> Self:
        impostors = (data.background or data).by_class()
        self.has_background_ = data.background is not None
        self.centre_, self.scale_ = centre_and_scale(np.concatenate(impostors))
        self.gamma_ = self.gamma or 2.5 / len(self.centre_)
        pool_owners, probe_owners = self._fit_pool(impostors, data.rng())

        def fit_one(label: int) -> dict[str, Floats]:
            own = -1 if self.has_background_ else label
            return self._fit_machines(classes[label], pool_owners != own, probe_owners != own)

        classes = data.by_class()
        rows = in_threads(fit_one, range(len(classes)))
        vars(self).update({name: np.stack([row[name] for row in rows]) for name in self.per_class})
        self.typical_sigmoid_ = vars(self)["sigmoids_"][vars(self)["sizes_"] > 0].mean(axis=0)
        vars(self).pop("_scorer", None)
        return self

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        everyone = [np.ones(len(rows), dtype=bool) for rows in (self.pool_, self.probes_)]
        return self._fit_machines(values, *everyone)

    def outputs(self, values: Floats) -> Floats:
        """Return classes x machines x frames: Eq. 9."""
        return self._scorer(lifted(self._standardised(values), self.gamma_))

    def score_frames(self, values: Floats) -> Floats:
        outputs = self.outputs(values)
        fitted = vars(self)
        sizes = fitted["sizes_"][:, :, None]
        if self.scoring == "distance":
            return np.asarray(np.where(sizes > 0, outputs, -np.inf).max(axis=1).T)
        # A sigmoid from a few hundred frames is too erratic alone, so it meets the mean halfway.
        sigmoids = (fitted["sigmoids_"] + self.typical_sigmoid_) / 2
        logits = outputs * sigmoids[:, :, :1] + sigmoids[:, :, 1:]
        with np.errstate(divide="ignore"):
            weights = np.log(sizes / sizes.sum(axis=1, keepdims=True))
        log_sigmoids = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
        return log_sum_exp(weights + log_sigmoids, axis=1).T

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(10 * scores)  # Means over frames differ by tenths.

    def _standardised(self, values: Floats) -> Floats:
        return np.asarray((values - self.centre_) / self.scale_)

    def _reduced(self, values: Floats) -> Floats:
        few = len(values) <= self.representatives
        return values if few else codebook(values, self.representatives, steps=4)

    def _fit_pool(self, impostors: list[Floats], rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Set the pool and the probes, and return whose each of their rows is."""
        heard = [label for label, values in enumerate(impostors) if len(values)]
        chosen = np.sort(rng.permutation(heard)[:_MOST_IMPOSTORS])
        voices = [self._standardised(impostors[label]) for label in chosen]
        pools = in_threads(self._reduced, voices)
        probes = [rng.permutation(voice)[: _PROBES // len(voices)] for voice in voices]
        self.pool_ = np.concatenate(pools)
        self.probes_ = np.concatenate(probes)
        return np.repeat(chosen, list(map(len, pools))), np.repeat(chosen, list(map(len, probes)))

    def _fit_machines(
        self, values: Floats, in_pool: Floats, in_probes: Floats
    ) -> dict[str, Floats]:
        values = self._standardised(values)
        rows = self._empty_rows(values.shape[1])
        lifts, probes = (lifted(each, self.gamma_) for each in (values, self.probes_[in_probes]))
        places = iter(range(self.machines))
        odds = self.representatives / len(self.pool_) / self.machines  # Of one subset of one voice.

        def train(subset: Ints) -> Floats:
            at = next(places)
            vectors = self._reduced(values[subset])
            machine = solve(vectors, self.pool_, np.flatnonzero(in_pool), self.gamma_, self.cost)
            support = np.flatnonzero(machine.negative)
            duals = np.append(machine.positive, machine.negative[support])
            anchors = anchored(np.concatenate([vectors, self.pool_[support]]))
            own, others = (
                duals @ kernel(anchors, x) + machine.bias for x in (lifts[subset], probes)
            )
            rows["vectors_"][at, : len(vectors)] = vectors
            rows["positives_"][at, : len(vectors)] = machine.positive
            rows["negatives_"][at] = machine.negative
            rows["biases_"][at] = machine.bias
            rows["sigmoids_"][at] = _platt(own, others, odds)
            rows["sizes_"][at] = len(subset)
            return np.asarray(own)

        self.grow(values, train)
        return rows

    def _empty_rows(self, dimensions: int) -> dict[str, Floats]:
        count = self.representatives
        shapes = [(count, dimensions), (count,), (len(self.pool_),), (), (2,), ()]
        both = zip(self.per_class, shapes, strict=True)
        return {name: np.zeros((self.machines, *shape), np.float32) for name, shape in both}

    @cached_property
    def _scorer(self) -> "_Scorer":
        return _Scorer(self.pool_, *(vars(self)[name] for name in self.per_class[:4]))


@dataclass(kw_only=True)
class Bagging(Ensemble):
    """k-means splits a class's frames into subsets, each with its own machine."""

    def grow(self, values: Floats, train: Train) -> None:
        cells = nearest(values, codebook(values, self.machines))
        for cell in np.unique(cells):
            train(np.flatnonzero(cells == cell))


@dataclass(kw_only=True)
class Boosting(Ensemble):
    """Each machine learns the frames that all the earlier ones score below zero."""

    def grow(self, values: Floats, train: Train) -> None:
        missed = np.arange(len(values))
        for _ in range(self.machines):
            if len(missed):
                missed = missed[train(missed) < 0]


class _Scorer:
    """Every machine's output, with one kernel block for the negatives that they all share."""

    def __init__(
        self, pool: Floats, vectors: Floats, positives: Floats, negatives: Floats, biases: Floats
    ) -> None:
        used = negatives.any(axis=(0, 1))
        self.pool = anchored(pool[used])
        self.negatives = negatives[:, :, used].reshape(biases.size, -1)
        self.biases = biases[:, :, None]
        self.own = list(self._support_vectors(vectors, positives))

    def __call__(self, lifts: Floats) -> Floats:
        shared = self.negatives @ kernel(self.pool, lifts)
        outputs: Floats = shared.reshape(*self.biases.shape[:2], -1) + self.biases
        for output, (anchors, duals) in zip(outputs, self.own, strict=True):
            output += duals @ kernel(anchors, lifts)
        return outputs

    @staticmethod
    def _support_vectors(vectors: Floats, positives: Floats) -> Iterator[tuple[Floats, Floats]]:
        for own, duals in zip(vectors, positives, strict=True):
            machine, place = np.nonzero(duals)
            yield (
                anchored(own[machine, place]),
                duals[machine, place] * (machine == np.arange(len(duals))[:, None]),
            )


def _platt(own: Floats, impostors: Floats, odds: float) -> list[float]:
    """Return the slope and offset of the sigmoid from outputs to probabilities (Eq. 11)."""
    is_own = np.arange(len(own) + len(impostors)) < len(own)
    weights, bias = fit_log_odds(np.append(own, impostors)[None], is_own, np.array([[1e-4]]))
    return [weights[0], bias + np.log(odds)]
