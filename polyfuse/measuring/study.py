"""Decides which correspondencies `compare` tries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from polyfuse.core.outcomes import Outcome
from polyfuse.core.parts import Pair
from polyfuse.training.plan import Plan


@dataclass(frozen=True)
class Correspondency:
    """Some of a plan's pairs, by position, and why they are tried together."""

    title: str
    members: list[int]
    #: Whether the recipe or the user named these very pairs.
    is_own: bool = False


def correspondencies(plan: Plan, tuned: Sequence[Outcome]) -> list[Correspondency]:
    """Return the sets to combine, given each member's outcome on the tuning data."""
    if not plan.combiners:
        return []
    by_classifier = _grid_by(plan, lambda pair: pair.classifier.name)
    by_feature = _grid_by(plan, lambda pair: pair.feature.name)
    best = [max(members, key=lambda at: tuned[at].accuracy) for members in by_classifier.values()]
    derived = [
        Correspondency("Each classifier's best feature", best),
        *(Correspondency(f"{name} on every feature", m) for name, m in by_classifier.items()),
        *(Correspondency(f"Every classifier on {name}", m) for name, m in by_feature.items()),
    ]
    own = Correspondency("The chosen pairs", _positions(plan, plan.recipe.pairs), is_own=True)
    return [own, *(each for each in derived if len(each.members) > 1)]


def _grid_by(plan: Plan, key: Callable[[Pair], str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for position in _positions(plan, plan.recipe.study.grid):
        groups[key(plan.pairs[position])].append(position)
    return groups


def _positions(plan: Plan, texts: Iterable[str]) -> list[int]:
    names = [pair.name for pair in plan.pairs]
    return sorted({names.index(plan.by_text[text].name) for text in texts})
