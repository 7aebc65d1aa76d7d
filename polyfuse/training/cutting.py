"""Says which cases a plan tunes and reports on."""

from polyfuse.datasets.samples import Dataset
from polyfuse.scoring.cases import Cases, SegmentCases, UnitCases
from polyfuse.scoring.workspace import Workspace
from polyfuse.training.plan import Plan

# Neighbouring segments are nearly the same evidence, so more folds would discard most of them.
_SEGMENT_FOLDS = 2
_LEAST_CASES = 300


def reported_cases(
    work: Workspace, plan: Plan, dataset: Dataset, by_clip: bool = False, folds: int = 1
) -> Cases:
    """Return the recipe's segments if it has any, and else whole samples or their clips."""
    work.features.take_inventories([dataset])
    if plan.recipe.segments and plan.segment_feature:
        length = plan.recipe.segments.frames
        return SegmentCases.of(work.features, dataset, plan.segment_feature, length, folds)
    return UnitCases.of(work.kind, dataset, work.features.inventory(dataset), by_clip)


def tuning_cases(
    work: Workspace,
    plan: Plan,
    dataset: Dataset,
    classes: int,
    parts: int = 1,
    in_folds: bool = False,
) -> Cases:
    """Return no more cases than tuning needs, of a dataset that is one of so many `parts`."""
    by_clip = work.kind.tunes_on_clips()
    cases = reported_cases(work, plan, dataset, by_clip, _SEGMENT_FOLDS if in_folds else 1)
    return cases.thinned(max(work.kind.most_tuning_scores // classes, _LEAST_CASES) // parts)
