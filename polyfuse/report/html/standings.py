"""Ranks a run's systems, and picks the few that a page can show."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_FUSIONS = 12
_MOST_CURVES = 6


def first_of_each(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    firsts: dict[Hashable, T] = {}
    for item in items:
        firsts.setdefault(key(item), item)
    return list(firsts.values())


class Standings:
    """A run's results on its test data, or else on its tuning data. Lists go from best to worst."""

    def __init__(self, results: Sequence[Any]) -> None:
        self.is_tuning = all(row.split != "test" for row in results)
        rows = [row for row in results if row.split == ("tune" if self.is_tuning else "test")]
        #: Lists of trials have no classes to get right.
        self.figure = "eer" if rows[0].accuracy is None else "accuracy"
        self.verified = sorted((row for row in rows if row.eer is not None), key=lambda r: r.eer)
        ranked = self.verified if self.figure == "eer" else _by_accuracy(rows)
        # A study repeats each system for each normalisation, and may reach a fusion in two ways.
        self.systems = first_of_each(ranked, _identity)
        self.members = [row for row in self.systems if row.kind == "member"]
        fusions = [row for row in self.systems if row.kind == "fusion"]
        #: What a search expects of its winner, from folds that took no part in the choice.
        self.predicted = next((row for row in fusions if row.system == "search"), None)
        self.fusions = [row for row in fusions if row is not self.predicted]
        #: The system whose members and mistakes are shown.
        self.best = (self.fusions or self.members)[0]
        #: The result that stands for the run.
        self.lead = self.predicted or self.best
        self.team = self.members_of(self.best)
        self.strangers = next((row for row in results if row.split == "strangers"), None)
        self.every_fusion = [row for row in ranked if row.kind == "fusion"]
        self._tuned = _by_accuracy(r for r in results if r.split == "tune" and not self.is_tuning)

    def members_of(self, system: Any) -> list[Any]:
        return [m for m in self.members if f" + {m.system} + " in f" + {system.correspondency} + "]

    @property
    def tuning_choice(self) -> Any:
        """The test result of the fusion, or else the member, that did best on the tuning data."""
        tested = {_identity(row): row for row in self.systems if row.kind == self.best.kind}
        return next((tested[key] for key in map(_identity, self._tuned) if key in tested), None)

    @property
    def listed_fusions(self) -> list[Any]:
        """Every fusion, or if they are many, the best of each set of pairs."""
        bests = first_of_each(self.fusions, lambda row: row.correspondency)
        is_few = len(self.fusions) <= _MOST_FUSIONS or len(bests) == 1
        return [*filter(None, [self.predicted]), *(self.fusions if is_few else bests)]

    @property
    def charted(self) -> list[Any]:
        # A prediction's supports come from several models, each on its own scale.
        return _few([r for r in (*self.listed_fusions, *self.members) if r is not self.predicted])

    @property
    def verifiers(self) -> list[Any]:
        """The results with an EER. The combiners of one set of pairs share theirs."""
        return first_of_each(self.verified, lambda r: (r.kind, r.correspondency, r.normalisation))

    @property
    def is_by_normalisation(self) -> bool:
        """Whether some system was verified under several normalisations."""
        return len({(r.kind, r.correspondency) for r in self.verified}) < len(self.verifiers)

    @property
    def charted_verifiers(self) -> list[Any]:
        if not self.is_by_normalisation:
            return _few(self.verifiers)
        return first_of_each(self.verifiers, lambda row: (row.kind, row.normalisation))[
            :_MOST_CURVES
        ]


def _identity(row: Any) -> Hashable:
    return row.system, row.correspondency


def _by_accuracy(rows: Iterable[Any]) -> list[Any]:
    return sorted(rows, key=lambda row: -row.accuracy)


def _few(rows: Sequence[Any]) -> list[Any]:
    """Take up to three fusions and three members: more lines cannot be told apart."""
    kinds = ([row for row in rows if row.kind == kind] for kind in ("fusion", "member"))
    return [row for same in kinds for row in same[: _MOST_CURVES // 2]]
