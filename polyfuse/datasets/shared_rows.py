"""Finds rows that are copies of other rows, and tells them from rows that are equal by chance.

A row's `content` is a hash for each view, after a word that says which views and columns those are.
Two sets of rows are compared on the views that both have.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, pi

from polyfuse.core.errors import listing
from polyfuse.datasets.row_hashes import ABSENT
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.table_folders import TableFolder

logger = logging.getLogger(__name__)

# Rows count as copies if honest rows would agree so well less often than once in 10,000 times.
_SURPRISING = log(10_000)


def first_copied(ours: Sequence[Sample], theirs: Sequence[Sample]) -> tuple[Sample, Sample] | None:
    """Return one of our rows, which are of one folder, and the row that it is a copy of."""
    by_layout = defaultdict(list)
    for sample in theirs:
        by_layout[sample.content.partition(" ")[0]].append(sample)
    return next(filter(None, (_first_copied(ours, rows) for rows in by_layout.values())), None)


def _first_copied(ours: Sequence[Sample], theirs: Sequence[Sample]) -> tuple[Sample, Sample] | None:
    table, other = ours[0].table, theirs[0].table
    assert isinstance(table, TableFolder)
    columns = other.compared if isinstance(other, TableFolder) else table.compared
    our_contents = table.contents(columns)
    our_hashes = _by_view(our_contents[sample.row] for sample in ours)
    their_hashes = _by_view(sample.content for sample in theirs)
    if not (shared := [view for view in our_hashes if view in their_hashes]):
        return None

    def compared(views: list[str], is_continuous: bool) -> _Comparison:
        our_views, their_views = ([side[v] for v in views] for side in (our_hashes, their_hashes))
        # Nearly always, one view shows at little cost that no two rows are equal.
        if any(set(a).isdisjoint(b) for a, b in zip(our_views, their_views, strict=True)):
            return _Comparison([], [], is_continuous)
        return _Comparison(_keyed(ours, our_views), _keyed(theirs, their_views), is_continuous)

    # A continuous view gives a copy away by itself, whatever became of the others.
    continuous = [
        layout
        for layout, view in zip(our_hashes, table.views.values(), strict=True)
        if layout in shared and view.is_continuous()
    ]
    whole = compared(shared, bool(continuous))
    if copy := whole.first_copy():
        return copy
    for view in continuous if len(shared) > 1 else ():
        if copy := compared([view], is_continuous=True).first_copy():
            return copy
    whole.report_equal_rows()
    return None


def _by_view(contents: Iterable[str]) -> dict[str, Sequence[str]]:
    """Return the rows' hashes of each view that all of them have a word for."""
    layouts, *hashes = zip(*map(str.split, contents), strict=False)
    return dict(zip(layouts[0].split(","), hashes, strict=False))


def _keyed(samples: Sequence[Sample], views: list[Sequence[str]]) -> list[tuple[Sample, Hashable]]:
    """Return the rows that have any of some views, each with its hashes of those."""
    keys, nothing = zip(*views, strict=True), (ABSENT,) * len(views)
    return [(sample, key) for sample, key in zip(samples, keys, strict=True) if key != nothing]


@dataclass
class _Comparison:
    """Two sets of rows, with keys that equal rows share. `theirs` are in order of label."""

    ours: list[tuple[Sample, Hashable]]
    theirs: list[tuple[Sample, Hashable]]
    is_continuous: bool

    def __post_init__(self) -> None:
        self.our_counts = Counter(key for _, key in self.ours)
        self.their_counts = Counter(key for _, key in self.theirs)
        self.equal = [(sample, key) for sample, key in self.ours if key in self.their_counts]

    def first_copy(self) -> tuple[Sample, Sample] | None:
        if not self.equal:
            return None
        if copy := self._under_its_id():
            return copy
        if not (self._too_fine_for_chance() or self._twins_lie_across() or self._counts_agree()):
            return None
        sample, key = min(self.equal, key=lambda row: self.their_counts[row[1]])
        return sample, next(other for other, its_key in self.theirs if its_key == key)

    def report_equal_rows(self) -> None:
        """Name the equal rows where that is unusual: a few copies cannot be told from chance."""
        if self.equal and len(self.their_counts) > 0.9 * len(self.theirs):
            logger.warning(
                "%s has rows that equal ones used before, few enough to be chance: %s.",
                self.equal[0][0].path,
                listing((sample.name for sample, _ in self.equal), most=3),
            )

    def _under_its_id(self) -> tuple[Sample, Sample] | None:
        """Test the rows whose id is on both sides. Two files may each count from 1."""
        by_id = {sample.file: (sample, key) for sample, key in self.theirs}
        namesakes = [(s, key, *by_id[s.file]) for s, key in self.ours if s.file in by_id]
        same = [(sample, other) for sample, key, other, its_key in namesakes if key == its_key]
        count = len(self.theirs)
        any_two = sum(n * (n - 1) for n in self.their_counts.values()) / max(count * (count - 1), 1)
        # Where both files are sorted, rows with one id are as alike as neighbours are.
        neighbours = sum(a == b for (_, a), (_, b) in pairwise(self.theirs)) / max(count - 1, 1)
        chance = max(any_two, neighbours)
        return same[0] if _surprise(len(same), len(namesakes), chance) > _SURPRISING else None

    def _too_fine_for_chance(self) -> bool:
        """Continuous rows are equal only as copies, though some collections come with a few."""
        distinct = len(self.our_counts) + len(self.their_counts)
        has_own = distinct < len(self.ours) + len(self.theirs)
        return self.is_continuous and (not has_own or 2 * len(self.equal) > len(self.ours))

    def _twins_lie_across(self) -> bool:
        """Of rows that occur just twice, chance leaves half or more with both on one side."""
        twins = [key for key, n in (self.our_counts + self.their_counts).items() if n == 2]
        across = sum(self.our_counts[key] == 1 for key in twins)
        share = len(self.ours) / (len(self.ours) + len(self.theirs))
        return _surprise(across, len(twins), 2 * share * (1 - share)) > _SURPRISING

    def _counts_agree(self) -> bool:
        """Say whether rows of few kinds are each exactly as common on both sides, beyond chance."""
        if self.our_counts != self.their_counts:
            return False
        # Equal counts may be by design, and so may one count for each class.
        classes = len({sample.label for sample, _ in self.ours})
        free = sorted(set(self.our_counts.values()))[:-classes]
        # Two Poisson counts of mean n agree with a chance of about 1 / sqrt(4 pi n).
        return sum(log(4 * pi * n) / 2 for n in free) > _SURPRISING


def _surprise(hits: int, tries: int, chance: float) -> float:
    """Return Chernoff's bound on minus the log of the probability of so many hits or more."""
    if hits <= tries * chance:
        return 0
    if chance == 0:
        return inf
    outcomes = ((hits, chance), (tries - hits, 1 - chance))
    return sum(n * log(n / (tries * expected)) for n, expected in outcomes if n)
