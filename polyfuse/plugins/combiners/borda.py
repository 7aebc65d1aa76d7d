"""The Borda count."""

import numpy as np

from polyfuse.core import Combiner, Floats, Opinions, normalise


class Borda(Combiner):
    """Supports each class by its mean rank, so the scale of a member's scores does not matter."""

    complexity = 2

    def support(self, opinions: Opinions) -> Floats:
        points = np.zeros(opinions.scores.shape[1:])
        for scores, seen in zip(opinions.scores, opinions.seen, strict=True):
            points += _ranks(scores) * seen[:, None]
        return normalise(points)

    def weights(self, opinions: Opinions) -> Floats:
        return normalise(opinions.seen.astype(float), axis=0)


def _ranks(scores: Floats) -> Floats:
    """Rank each row from 1 for the lowest. Ties share the mean of their ranks."""
    samples, classes = scores.shape
    order = (scores.argsort(axis=1) + classes * np.arange(samples)[:, None]).ravel()
    ordered = scores.ravel()[order]
    opens = np.append(True, ordered[1:] != ordered[:-1])
    opens[::classes] = True
    starts = np.flatnonzero(opens)
    lengths = np.diff(starts, append=len(order))
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(starts + (lengths + 1) / 2, lengths)
    return np.asarray(ranks.reshape(samples, classes) - classes * np.arange(samples)[:, None])
