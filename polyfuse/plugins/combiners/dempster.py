"""Combination by Dempster-Shafer theory (Chen, Wang and Chi, 1997, Eq. 30-32)."""

from typing import Self

import numpy as np

from polyfuse.core import REJECTED, Combiner, Floats, Opinions, TuningData, normalise


class DempsterShafer(Combiner):
    """Supports each class by the belief in it less the belief against it.

    A member's answer puts its recognition rate on that class, its substitution rate on all the
    others together, and the rest on ignorance. Under total conflict no class has support.
    """

    complexity = 3

    def fit(self, data: TuningData) -> Self:
        labels = data.opinions.labels
        seen = data.opinions.seen
        right, rejected = labels == data.truth, labels == REJECTED
        counts = np.stack([right, ~right & ~rejected, rejected & seen]).sum(axis=2)
        counts[2, ~seen.any(axis=1)] = 1
        self.rates_ = normalise(counts.T)
        return self

    def support(self, opinions: Opinions) -> Floats:
        return _combine_classes(*self._combine_members(opinions))

    def depends_on_classes(self) -> bool:
        return False

    def _combine_members(self, opinions: Opinions) -> Floats:
        """Eq. 30: classes x samples of mass for each class, against it, and undecided."""
        masses = np.zeros((3, len(opinions.classes), len(opinions)))
        masses[2] = 1
        for (right, wrong, unsure), said in zip(self.rates_, opinions.labels, strict=True):
            samples = np.flatnonzero(said != REJECTED)
            pro, con, open_ = masses[:, said[samples], samples]
            combined = [
                pro * (right + unsure) + open_ * right,
                con * (wrong + unsure) + open_ * wrong,
                open_ * unsure,
            ]
            masses[:, said[samples], samples] = normalise(np.stack(combined), axis=0)
        return masses


def _combine_classes(pro: Floats, con: Floats, open_: Floats) -> Floats:
    """Eq. 31-32 in closed form, as samples x classes.

    A choice of one mass from each class is consistent in two ways: one class is affirmed and no
    other is, or none is affirmed and not all are denied.
    """
    unaffirmed = con + open_
    others_unaffirmed = _product_of_others(unaffirmed)
    affirmed = pro * others_unaffirmed
    all_denied = con.prod(axis=0)
    total = affirmed.sum(axis=0) + unaffirmed.prod(axis=0) - all_denied
    belief = affirmed + open_ * _product_of_others(con)
    disbelief = affirmed.sum(axis=0) - affirmed + con * others_unaffirmed - all_denied
    support: Floats = np.zeros_like(belief)
    np.divide(belief - disbelief, total, out=support, where=total > 0)
    return support.T


def _product_of_others(rows: Floats) -> Floats:
    """Multiply all rows but each one in turn, without dividing, since some may be zero."""
    products = np.ones_like(rows)
    products[1:] = rows[:-1].cumprod(axis=0)
    products[:-1] *= rows[:0:-1].cumprod(axis=0)[::-1]
    return products
