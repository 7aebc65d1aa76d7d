"""Measures a finished model and each of its members on labelled data."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Ints
from polyfuse.core.contributions import with_contributions
from polyfuse.core.decision import Winners
from polyfuse.core.model import Model
from polyfuse.core.outcomes import STRANGER, Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.scoring import Scoring
from polyfuse.core.uncertainty import Groups
from polyfuse.core.verification.detection import Costs
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.inventory import Inventory
from polyfuse.scoring.cases import UnitCases
from polyfuse.scoring.datasets import score_as_read, score_cases
from polyfuse.scoring.decision import Decision
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.queries import Result
from polyfuse.storage.runs import CaseList, Split
from polyfuse.training.cutting import reported_cases
from polyfuse.training.plan import Plan

log = logging.getLogger(__name__)

_NO_OTHER_THRESHOLDS = np.zeros(0)


class Measured(list[Result]):
    """A run's results. `errors` says why any samples could not be read; those count as failures."""

    def __init__(self, results: Iterable[Result], inventories: Iterable[Inventory]) -> None:
        super().__init__(results)
        self.errors = [error for inventory in inventories for error in inventory.problems()]
        if self.errors:
            log.warning("What cannot be read counts as failed: %d in all.", len(self.errors))


@dataclass(frozen=True)
class ScoredDataset:
    """A dataset with its decoded contents, and the members' scores of its cases."""

    dataset: Dataset
    inventory: Inventory
    cases: CaseList
    scoring: Scoring

    @classmethod
    def of(
        cls, work: Workspace, plan: Plan, model: Model, dataset: Dataset, unit: str | None
    ) -> "ScoredDataset":
        if model.recipe.segments and unit in (None, "segment"):
            work.features.take_inventories([dataset])
            inventory = work.features.inventory(dataset)
            inventory.require_evidence(dataset)
            segments = reported_cases(work, plan, dataset)
            scoring = score_cases(work, model.members, segments, plan.combiners.use_summaries)
            return cls(inventory.with_contents(dataset), inventory, segments.listed, scoring)
        inventory, scoring = score_as_read(work, model, dataset)
        inventory.require_evidence(dataset)
        cases = UnitCases.of(work.kind, dataset, inventory, unit == "clip" and work.kind.are_voices)
        return cls(inventory.with_contents(dataset), inventory, cases.listed, cases.pooled(scoring))

    def split(self, name: str, outcomes: list[Outcome]) -> Split:
        return Split.scored(name, self.dataset, self.cases, outcomes, self.inventory.errors)


def measured_splits(
    model: Model,
    test: ScoredDataset,
    strangers: ScoredDataset | None,
    stranger_threshold: float | None,
    costs: Costs,
) -> list[Split]:
    decision = Decision(model, test.scoring, stranger_threshold)
    truth = test.dataset.labels(model.classes)[test.cases.samples]
    members = [_member_outcome(decision, at, truth, costs) for at in range(len(model.members))]
    fused = _fused_outcome(decision, truth)
    fused = fused.verified(model.verifier.normaliser.method, decision.llrs, costs)
    fused = replace(fused, members=tuple(member.pair.name for member in model.members))
    fused = with_contributions(fused, model.fusion, decision.opinions)
    if strangers is None:
        return [test.split("test", [*members, fused])]
    cases = strangers.cases
    decision = Decision(model, strangers.scoring, stranger_threshold)
    let_in = _fused_outcome(decision, np.full(len(cases.samples), STRANGER))
    # A stranger who could not be read was not turned away, and must not flatter the rate.
    failed = let_in.winners.accepted(let_in.threshold) | cases.among(strangers.inventory.errors)
    rate = Groups(cases.groups, cases.overlap).share(failed)
    return [
        test.split("test", [*members, replace(fused, false_accept=rate)]),
        strangers.split("strangers", [replace(let_in, false_accept=rate)]),
    ]


def _member_outcome(decision: Decision, at: int, truth: Ints, costs: Costs) -> Outcome:
    model = decision.model
    name, threshold = model.members[at].pair.name, model.member_thresholds[at]
    winners = Winners.of_member(decision.opinions, at)
    outcome = Outcome(name, "member", name, winners, truth, threshold, _NO_OTHER_THRESHOLDS)
    normaliser = model.verifier.normaliser.of_member(at)
    scores = decision.scoring.by_unit(lambda raw: normaliser.apply(raw[[at]])[0])
    return outcome.verified(normaliser.method, scores, costs, calibrated=False)


def _fused_outcome(decision: Decision, truth: Ints) -> Outcome:
    model = decision.model
    return Outcome(
        system=model.fusion.part.name,
        kind="fusion",
        correspondency=correspondency_name(member.pair for member in model.members),
        winners=decision.winners,
        truth=truth,
        threshold=model.threshold,
        candidates=_NO_OTHER_THRESHOLDS,
    )
