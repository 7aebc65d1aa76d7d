"""95% intervals, by leaving out each group of samples in turn (the jackknife).

Errors come a speaker at a time, so a speaker's samples are one group. With few groups, the
jackknife and Student's t keep their coverage, which a percentile bootstrap does not.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats, Ints

# More groups than this are left out several at a time, which changes an interval by about 2%.
_MOST_GROUPS = 1000


class Groups:
    """Which samples rise and fall together. Sliding segments take `overlap` to be worth one."""

    def __init__(self, names: Ints, overlap: int = 1) -> None:
        self.overlap = overlap
        distinct, places = np.unique(names, return_inverse=True)
        self.count = min(len(distinct), _MOST_GROUPS)
        self.numbers: Ints = (
            np.random.default_rng(0).permutation(len(distinct))[places] % self.count
        )

    def totals(self, values: Floats | None = None) -> Floats:
        """Add up a value of each sample, or count the samples, by group."""
        return np.asarray(np.bincount(self.numbers, values, self.count) / self.overlap)

    def share(self, hits: Floats, among: Floats | None = None) -> "Estimate":
        """Estimate the share of all samples, or of those `among`, that are hits."""
        return Estimate.of_totals(self.totals(hits), self.totals(among))


@dataclass(frozen=True)
class Estimate:
    """Shares from 0 to 1, in an array of any shape. NaN is a share of nothing."""

    value: Floats
    #: The same with each group left out, along one more axis.
    left_out: Floats
    #: How many samples are behind it.
    samples: Floats

    @classmethod
    def of_totals(cls, hits: Floats, among: Floats) -> "Estimate":
        """Take counts whose last axis is the group."""
        found = hits.sum(axis=-1, keepdims=True)
        total = among.sum(axis=-1, keepdims=True)
        value = found / np.where(total > 0, total, np.nan)
        rest = total - among
        left_out = np.where(rest > 1e-9, (found - hits) / np.maximum(rest, 1e-9), value)
        return cls(value[..., 0], left_out, total[..., 0])

    @classmethod
    def stack(cls, estimates: list["Estimate"]) -> "Estimate":
        return cls(*map(np.stack, zip(*(vars(each).values() for each in estimates), strict=True)))

    def __getitem__(self, places: Any) -> "Estimate":
        return Estimate(self.value[places], self.left_out[places], self.samples[places])

    def deviation_from(self, rival: "Estimate") -> Floats:
        """Return the standard error of the difference from a rival on the same samples."""
        gap = np.abs(self.value - rival.value)
        # A gap of a few samples is never clear, however evenly they are spread over the groups.
        least = np.sqrt(gap * (1 - gap) / np.maximum(self.samples, 1))
        return np.asarray(np.maximum(_deviation(self.left_out - rival.left_out), least))

    def percentages(self) -> Floats:
        """Return the value and its interval's ends, along a last axis.

        It is Wilson's interval for as many independent samples as would vary this much (Korn and
        Graubard's idea), so it stays within 0 and 100, and has width even when nothing went wrong.
        """
        share = self.value
        variance = _deviation(self.left_out) ** 2
        spread = share * (1 - share)
        is_clustered = variance * self.samples > spread + 1e-12
        samples = np.where(is_clustered, spread / np.maximum(variance, 1e-300), self.samples)
        pull = _critical(self.left_out.shape[-1]) ** 2 / np.maximum(samples, 1e-9)
        centre = share + pull / 2
        reach = np.sqrt(pull * spread + pull**2 / 4)
        low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
        ends = np.minimum(low.round(8), share), np.maximum(high.round(8), share)
        return np.asarray(100 * np.stack([share, *ends], axis=-1))

    def minus(self, rival: "Estimate") -> Floats:
        """Return the difference on the same samples and its interval's ends, in points."""
        gap = self.value - rival.value
        reach = _critical(self.left_out.shape[-1]) * self.deviation_from(rival)
        return np.asarray(100 * np.stack([gap, gap - reach, gap + reach], axis=-1).clip(-1, 1))


def _deviation(left_out: Floats) -> Floats:
    return np.asarray(np.sqrt(left_out.var(axis=-1) * (left_out.shape[-1] - 1)))


@cache
def _critical(groups: int) -> float:
    """Return Student's t for 95%. One group says nothing of how groups vary."""
    if groups < 2:
        return 1e9
    # Importing scipy for this would be a tenth of a short run. With t = sqrt(freedom) tan(angle),
    # the density of the angle is a power of its cosine.
    angles = np.linspace(0, np.pi / 2, 20_001)
    areas = np.append(0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (groups - 2)))
    return float(np.sqrt(groups - 1) * np.tan(np.interp(0.95 * areas[-1], areas, angles)))
