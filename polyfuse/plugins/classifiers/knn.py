"""Nearest neighbours, for rows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from polyfuse.core import Floats, Ints, between, normalise
from polyfuse.plugins.classifiers.rows import RowClassifier
from polyfuse.plugins.neighbours import blocks, nearest, squared_distances

# Votes spread over all classes, since a few neighbours cannot rule a class out.
_DOUBT = 0.5


@dataclass(kw_only=True)
class NearestNeighbours(RowClassifier):
    """The nearest training rows vote, each by the inverse of its distance.

    Args:
        neighbours: How many vote. Any that are tied with the furthest of them vote too.
    """

    neighbours: Annotated[int, between(1, 10_000)] = 5
    rows: Annotated[int, between(2, 10**9)] = 20_000

    def learn(self, values: Floats, labels: Ints) -> None:
        self.values_ = values
        self.labels_ = labels

    def logits(self, values: Floats) -> Floats:
        parts = blocks(len(values), len(self.values_))
        shares = np.concatenate([self.votes(values[block]) for block in parts])
        return np.asarray(np.log(self.neighbours * shares + _DOUBT / shares.shape[1]))

    def votes(self, values: Floats) -> Floats:
        """Return rows x classes: each class's share of the neighbours' votes."""
        squares = squared_distances(values, self.values_)
        rows, near = np.nonzero(nearest(squares, self.neighbours))
        votes = np.zeros((len(values), self.labels_.max() + 1))
        np.add.at(votes, (rows, self.labels_[near]), squares[rows, near].clip(1e-10) ** -0.5)
        return normalise(votes)
