"""What one system's decisions show: error against rejection, confusions and the hardest samples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.report.html.standings import first_of_each

_MOST_LISTED = 10
_MOST_IN_MATRIX = 32
_EACH_TURN = 2


@dataclass(frozen=True)
class Tradeoff:
    """The percentage rejected, rising from 0, and the percentage of the rest that are wrong."""

    rejected: Floats
    error: Floats

    @classmethod
    def of(cls, decisions: Sequence[Any]) -> "Tradeoff":
        # No threshold can part samples of equal support.
        _, level = np.unique([-each.support for each in decisions], return_inverse=True)
        kept = np.bincount(level).cumsum()
        wrong = np.bincount(level, [each.best != each.truth for each in decisions]).cumsum()
        return cls((100 * (kept[-1] - kept) / kept[-1])[::-1], (100 * wrong / kept)[::-1])

    def error_within(self, limit: float) -> float:
        """Return the error at the highest threshold that rejects no more than `limit`."""
        return float(self.error[self.rejected <= limit][-1])


class Mistakes:
    """Where a system's best candidate is wrong, whether or not it was named."""

    def __init__(self, decisions: Sequence[Any], right_members: Mapping[int, int]) -> None:
        wrong = [each for each in decisions if each.best != each.truth]
        self.count = len(wrong)
        self.decided = len(decisions)
        self.right_members = right_members
        self.class_sizes = Counter(each.truth for each in decisions)
        self.class_errors = Counter(each.truth for each in wrong)
        self.sample_sizes = Counter((each.sample, each.truth) for each in decisions)
        self.sample_errors = Counter((each.sample, each.truth) for each in wrong)
        #: By truth and answer. The answer is None if there was none, or it has been forgotten.
        self.answers = Counter((each.truth, each.best) for each in decisions)
        self.confusions = Counter((e.truth, e.best) for e in wrong).most_common(_MOST_LISTED)
        wrong.sort(key=lambda each: (right_members[each.position], -each.support))
        self.hardest = _varied(first_of_each(wrong, lambda each: (each.sample, each.truth)))

    @property
    def worst_classes(self) -> list[str]:
        errors = self.class_errors
        ranked = sorted(errors, key=lambda c: (-errors[c] / self.class_sizes[c], -errors[c]))
        return ranked[:_MOST_LISTED]

    @property
    def matrix_classes(self) -> list[str]:
        """Every class, if they are few enough to read as a matrix."""
        names = {name for both in self.answers for name in both if name is not None}
        return sorted(names, key=lambda n: (len(n) * n.isdigit(), n)) * (
            len(names) <= _MOST_IN_MATRIX
        )


def named_strangers(decisions: Sequence[Any]) -> list[tuple[tuple[str, str | None], int]]:
    """Count the commonest names that each stranger was given."""
    named = Counter((each.truth, each.best) for each in decisions if each.reason is None)
    return named.most_common(_MOST_LISTED)


def _varied(ranked: Sequence[Any]) -> list[Any]:
    """Take the first few, without letting one bad class fill the list."""
    seen: Counter[str] = Counter()
    turns = []
    for each in ranked:
        turns.append(seen[each.truth] // _EACH_TURN)
        seen[each.truth] += 1
    return [ranked[at] for at in sorted(np.argsort(turns, kind="stable")[:_MOST_LISTED])]
