"""The associative switch (Chen, Wang and Chi, 1997, Eq. 22-25)."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from polyfuse.core import REJECTED, Combiner, Floats, Ints, Opinions, TuningData, between, sigmoid
from polyfuse.plugins.network import logits, train_network
from polyfuse.plugins.scaling import centre_and_scale

_BATCH = 128


@dataclass(kw_only=True)
class Switch(Combiner):
    """A network rates each member, and the answer of the best-rated one goes through.

    Args:
        targets: Of several correct members, learn to pick the one with the widest margin (the
            paper's modified switch), or one drawn at random (our reading of the original).
        coding: Show the network how far each member agrees with the others and its margin, or,
            as the paper does, class numbers, which depend on how the classes are sorted.
        hidden: Hidden units; by default one for each member.
        steps: Training steps.
    """

    targets: Literal["widest-margin", "any-correct"] = "widest-margin"
    coding: Literal["agreement", "class-numbers"] = "agreement"
    hidden: Annotated[int, between(1, 4096)] | None = None
    steps: Annotated[int, between(1, 100_000)] = 400

    complexity = 7

    def fit(self, data: TuningData) -> Self:
        # Training depends on the members' order, so the data sets that order and not the user.
        self.order_ = _canonical_order(data.opinions)
        data, rng = data.select(self.order_), data.rng()
        inputs = self._inputs(data.opinions)
        targets = self.desired_outputs(data)
        self.centre_, self.scale_ = centre_and_scale(inputs)
        self.layers_ = train_network(
            (inputs - self.centre_) / self.scale_,
            targets=lambda batch: targets.take(batch, axis=1),
            batches=rng.integers(len(inputs), size=(self.steps, _BATCH)),
            hidden=self.hidden or len(targets),
            activation=sigmoid,
            rng=rng,
            rate=0.05,
            decay=0.001,
        )
        return self

    def support(self, opinions: Opinions) -> Floats:
        opinions = opinions.select(self.order_)
        inputs = (self._inputs(opinions) - self.centre_) / self.scale_
        ratings = sigmoid(logits(self.layers_, inputs).astype(np.float64)) * opinions.seen.T
        samples = np.arange(len(opinions))
        winners = ratings.argmax(axis=1)
        said = opinions.labels[winners, samples]
        support = np.zeros((len(opinions), len(opinions.classes)))
        support[samples, said] = ratings[samples, winners] * (said != REJECTED)
        return support

    def depends_on_classes(self) -> bool:
        return self.coding == "class-numbers"

    def desired_outputs(self, data: TuningData) -> Floats:
        """Return members x samples: the paper's Cases 1 to 3."""
        correct = data.opinions.labels == data.truth
        if self.targets == "widest-margin":
            merit = _margins(data.opinions)
        else:
            merit = data.rng().random(correct.shape)
        winners = np.where(correct, merit, -1).argmax(axis=0)
        chosen = winners == np.arange(len(correct))[:, None]
        return np.asarray(chosen & correct, dtype=np.float32)

    def _inputs(self, opinions: Opinions) -> Floats:
        labels = opinions.labels
        answered = labels != REJECTED
        if self.coding == "class-numbers":
            rows = [np.where(answered, labels, len(opinions.classes))]
        else:
            agreement = np.stack([(labels == said).mean(axis=0) for said in labels])
            rows = [agreement * answered, _margins(opinions), answered]
        return np.concatenate(rows, dtype=np.float32).T.copy()


def _margins(opinions: Opinions) -> Floats:
    """Return members x samples: the best probability less the second best (Eq. 24-25)."""
    ordered = np.sort(opinions.probabilities, axis=2)
    margins: Floats = ordered[:, :, -1] - ordered[:, :, -2]
    return margins


def _canonical_order(opinions: Opinions) -> list[int]:
    answers: Ints = (opinions.labels != REJECTED).sum(axis=1)
    order: list[int] = np.lexsort((answers, _margins(opinions).sum(axis=1))).tolist()
    return order
