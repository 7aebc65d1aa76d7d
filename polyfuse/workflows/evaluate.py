"""Measures a stored model on labelled data."""

from dataclasses import asdict
from typing import Literal

from polyfuse.core.errors import UsageError
from polyfuse.core.verification.detection import Costs
from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.samples import Dataset
from polyfuse.datasets.sources import open_source
from polyfuse.extraction.kind import InputKind
from polyfuse.extraction.kinds import kind_for, kind_of
from polyfuse.measuring.evaluating import Measured, ScoredDataset, measured_splits
from polyfuse.measuring.plots import draw_run, require_drawable
from polyfuse.parallel import Workers
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import read_origin, stored_model
from polyfuse.storage.queries import read_results
from polyfuse.storage.runs import Split, save_run
from polyfuse.training.corpus import require_new
from polyfuse.training.options import command_line
from polyfuse.training.plan import Plan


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
) -> Measured:
    """Measure a model and each of its members at their stored thresholds, and store the results.

    Verification is measured on every sample's claim to be every enrolled speaker. `strangers`
    are recordings of other people, who should come back as unknown. A recording that cannot be
    read counts as a failure, and is named in the result's `errors`.
    """
    costs = Costs(float(target_prior), float(miss_cost), float(false_accept_cost))
    workers = Workers(jobs, scheduler)
    if plot is not None:
        require_drawable(plot)
    database = Store(store)
    stored = stored_model(database, name, encoder)
    model = stored.model
    if unit not in (None, "recording", "clip", "segment" if model.recipe.segments else None):
        advice = "Use recording or clip." if kind_of(model).are_voices else "Leave it out."
        raise UsageError(f"The recipe of {stored.ref} has no unit '{unit}'. {advice}")
    threshold = model.test_for_strangers(closed_set, false_accept)
    plan = Plan.of_model(model, encoder)
    kind = kind_for(plan.features if unit in (None, "segment") else model.features, model.recipe)
    source = kind.accepted(open_source(data, channel))
    testing = source.dataset("test")
    checks.require_known_classes(testing, model.classes)
    if others := source.companion("strangers", strangers):
        checks.require_other_classes(others, model.classes, "strangers")
        if threshold is None and not closed_set:
            threshold = model.stranger_threshold()
    heard = read_origin(database, stored.ref).splits
    _require_new(kind, testing, others, heard)
    database.require_writable()

    work = Workspace.of(kind, Cache(database, fresh), workers)
    test = ScoredDataset.of(work, plan, model, testing, unit)
    foreign = ScoredDataset.of(work, plan, model, others, unit) if others else None
    if test.inventory.contents:  # Decoding shows the copies that are in another format.
        _require_new(kind, test.dataset, foreign.dataset if foreign else None, heard)
    del heard  # It is large for tables.
    work.cache.flush()
    splits = measured_splits(model, test, foreign, threshold, costs)

    given = {"strangers": strangers, "unit": unit, "false_accept": false_accept, "channel": channel}
    command = command_line("evaluate", stored.ref, data, **given, closed_set=bool(closed_set))
    run = plan.run("evaluate", model.classes, splits, command=command, **asdict(costs))
    number = save_run(database, run, stored.ref.id)
    if plot is not None:
        draw_run(database, number, plot)
    return Measured(read_results(database, number), [s.inventory for s in (test, foreign) if s])


def _require_new(
    kind: InputKind, testing: Dataset, others: Dataset | None, heard: list[Split]
) -> None:
    require_new(kind, testing, heard)
    if others:
        require_new(kind, others, [*heard, Split("test", testing)])
