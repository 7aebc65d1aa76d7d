"""Measures a stored model on labelled data."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np

from polyfuse.core.arrays import Ints
from polyfuse.core.contributions import with_contributions
from polyfuse.core.decision import Winners
from polyfuse.core.errors import UsageError
from polyfuse.core.model import Model, only_known
from polyfuse.core.opinions import Opinions
from polyfuse.core.outcomes import STRANGER, Outcome
from polyfuse.core.parts import correspondency_name
from polyfuse.core.registry import Registry
from polyfuse.core.scoring import Scoring
from polyfuse.core.uncertainty import Groups
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, load_model, read_origin
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run, Split, UnitList, save_run
from polyfuse.workflows.corpus import require_new
from polyfuse.workflows.fitting import match_source
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.opinions import score, score_as_decoded
from polyfuse.workflows.plans import Plan, command_line
from polyfuse.workflows.plots import draw_run, require_drawable
from polyfuse.workflows.workers import Workers

_NO_OTHERS = np.zeros(0)


def evaluate(
    name: str,
    data: AnyPath,
    *,
    strangers: AnyPath | None = None,
    unit: Literal["recording", "clip", "segment"] | None = None,
    closed_set: bool = False,
    false_accept: float | None = None,
    target_prior: float = 0.01,
    miss_cost: float = 1,
    false_accept_cost: float = 1,
    plot: AnyPath | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> list[Result]:
    """Measure a model and each of its members at their stored thresholds, and store the results.

    Verification is measured on every sample's claim to be every enrolled speaker. `strangers`
    are recordings of other people, who should come back as unknown.
    """
    costs = Costs(float(target_prior), float(miss_cost), float(false_accept_cost))
    registry, database, workers = Registry(encoder), Store(store), Workers(jobs, scheduler)
    if plot is not None:
        require_drawable(plot)
    stored, source = load_model(database, name, registry), Source(data, channel)
    model, rate = stored.model, valid_rate(false_accept)
    match_source(source, model.features)
    if unit not in (None, "recording", "clip", model.recipe.unit):
        raise UsageError(f"The recipe of {stored.ref} has no unit '{unit}'. Use recording or clip.")
    testing, others = source.dataset("test"), source.companion("strangers", strangers)
    _check_data(database, stored, testing, others)
    database.require_writable()

    lab = Lab(Plan.of_model(registry, model), Cache(database, fresh), workers)
    is_open = model.is_open_set(closed_set, rate) or (others is not None and not closed_set)
    judge = _Judge(
        lab, model, unit or model.recipe.unit, model.stranger_threshold(rate) if is_open else None
    )
    command = command_line(
        "evaluate",
        stored.ref,
        data,
        strangers=strangers,
        unit=unit,
        false_accept=rate,
        channel=channel,
    )
    settings = lab.plan.settings(command=command + " --closed-set" * closed_set, **asdict(costs))
    run = Run(
        "evaluate",
        model.classes,
        judge.splits(testing, others, costs),
        settings,
        lab.plan.packages(),
    )
    number = save_run(database, run, stored.ref.id)
    if plot is not None:
        draw_run(database, number, plot)
    return read_results(database, number)


def _check_data(
    database: Store, stored: StoredModel, testing: Dataset, others: Dataset | None
) -> None:
    heard = read_origin(database, stored.ref).splits
    checks.require_known_classes(testing, stored.model.classes)
    require_new(testing, heard)
    if others:
        checks.require_other_classes(others, stored.model.classes, "strangers")
        require_new(others, [*heard, Split("test", testing)])


@dataclass(frozen=True)
class _Judge:
    lab: Lab
    model: Model
    unit: str
    stranger_threshold: float | None

    def splits(self, testing: Dataset, others: Dataset | None, costs: Costs) -> list[Split]:
        units, scoring = self._heard(testing)
        truth = testing.labels(self.model.classes)[units.samples]
        opinions, method = self.model.opinions(scoring), self.model.verifier.normaliser.method
        fused = self._fused(scoring, truth).verified(method, self.model.llrs(scoring), costs)
        fused = replace(fused, members=tuple(member.pair.name for member in self.model.members))
        fused = with_contributions(fused, self.model.fusion, opinions)
        members = [
            self._member(at, scoring, opinions, truth, costs)
            for at in range(len(opinions.features))
        ]
        if others is None:
            return [Split.scored("test", testing, units, [*members, fused])]
        foreign, scoring = self._heard(others)
        let_in = self._fused(scoring, np.full(len(scoring), STRANGER))
        rate = Groups(foreign.groups, foreign.overlap).share(
            let_in.winners.accepted(let_in.threshold)
        )
        return [
            Split.scored("test", testing, units, [*members, replace(fused, false_accept=rate)]),
            Split.scored("strangers", others, foreign, [replace(let_in, false_accept=rate)]),
        ]

    def _heard(self, dataset: Dataset) -> tuple[UnitList, Scoring]:
        if self.unit != "segment" and not dataset.is_table:
            score_as_decoded(self.lab, self.model, dataset)
        self.lab.require_speech(dataset)
        units = self.lab.units(dataset, self.unit)
        scoring = score(self.lab, self.model.members, units)
        self.lab.save()
        return units.listed(), scoring

    def _member(
        self, at: int, scoring: Scoring, opinions: Opinions, truth: Ints, costs: Costs
    ) -> Outcome:
        name, threshold = self.model.members[at].pair.name, self.model.member_thresholds[at]
        outcome = Outcome(
            name, "member", name, Winners.of_member(opinions, at), truth, threshold, _NO_OTHERS
        )
        normaliser = self.model.verifier.normaliser.of_member(at)
        scores = scoring.by_clip(lambda raw: normaliser.apply(raw[[at]])[0])
        return outcome.verified(normaliser.method, scores, costs, calibrated=False)

    def _fused(self, scoring: Scoring, truth: Ints) -> Outcome:
        model = self.model
        winners = model.fusion.winners(model.opinions(scoring))
        if self.stranger_threshold is not None:
            winners = only_known(winners, model.llrs(scoring), self.stranger_threshold)
        system, name = model.fusion.part.name, correspondency_name(m.pair for m in model.members)
        return Outcome(system, "fusion", name, winners, truth, model.threshold, _NO_OTHERS)
