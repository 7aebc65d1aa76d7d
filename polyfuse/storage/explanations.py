"""Reads what a run found about its members, and about the differences between its systems."""

from dataclasses import dataclass

from sqlalchemy import Integer, column, func, select, table

from polyfuse.core.errors import StoreError
from polyfuse.storage.database import Store
from polyfuse.storage.names import find_model
from polyfuse.storage.queries import Result, read_results, select_view


@dataclass(frozen=True)
class Contribution:
    """A row of the `contributions` view: the points of accuracy that a member adds to a fusion."""

    result: int
    system: str
    correspondency: str
    member: str
    contribution: float
    contribution_low: float
    contribution_high: float
    refitted: bool


@dataclass(frozen=True)
class Agreement:
    """A row of the `agreements` view: how often two members answer alike, and are both wrong."""

    member: str
    other: str
    agreement: float | None
    double_fault: float | None


@dataclass(frozen=True)
class Difference:
    """A row of the `differences` view: a system's figure less a rival's, in points."""

    result: int
    system: str
    correspondency: str
    rival_result: int
    rival: str
    rival_correspondency: str
    metric: str
    difference: float
    difference_low: float
    difference_high: float
    verdict: str


@dataclass(frozen=True)
class Explanation:
    """A run's findings on its test data, or on its tuning data if it has none."""

    results: list[Result]
    contributions: list[Contribution]
    agreements: list[Agreement]
    differences: list[Difference]


def read_explanation(store: Store, model: str | None, run: int | None) -> Explanation:
    """Explain a run: by default the newest that measured members, of one model if it is named."""
    run = _newest_run(store, model) if run is None else run
    results = [each for each in read_results(store, run) if each.accuracy is not None]
    if not results:
        raise StoreError(f"Run {run} made no decisions to explain. See `polyfuse results`.")
    split = "test" if any(each.split == "test" for each in results) else "tune"
    wanted = column("run") == run, column("split") == split
    views = {"contributions": Contribution, "agreements": Agreement, "differences": Difference}
    with store.reading() as connection:
        found = [
            [kind(*row) for row in connection.execute(select_view(view, kind).where(*wanted))]
            for view, kind in views.items()
        ]
    return Explanation([each for each in results if each.split == split], *found)


def _newest_run(store: Store, model: str | None) -> int:
    query = select(func.max(column("run", Integer))).select_from(table("results"))
    query = query.where(column("accuracy").is_not(None))
    with store.reading() as connection:
        if model is not None:
            query = query.where(column("model") == str(find_model(connection, model)))
        run = connection.scalar(query)
    if run is None:
        whose = f"{model} has" if model else "The store has"
        raise StoreError(f"{whose} no results to explain. Run `polyfuse evaluate` first.")
    return int(run)
