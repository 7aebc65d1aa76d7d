"""The commands that look for the best correspondency, and explain one."""

import logging
from typing import Annotated

from typer import Argument, Context, Option, Typer

import polyfuse
from polyfuse.cli import options as o
from polyfuse.cli.learning import announce
from polyfuse.report import verdicts, views
from polyfuse.report.views import Format

app = Typer()
log = logging.getLogger(__name__)


@app.command()
def search(
    context: Context,
    data: o.Data,
    name: Annotated[str, Option(help="The name to store the winner under.")],
    recipe: o.Recipe = None,
    pairs: Annotated[
        list[str] | None, Option("--pair", help="A candidate, replacing the recipe's. Repeatable.")
    ] = None,
    add_pairs: o.AddPairs = None,
    combiners: Annotated[
        list[str] | None,
        Option("--combiner", help="A combiner, `all`, or by default `auto`: those that suit."),
    ] = None,
    max_members: Annotated[int | None, Option(help="The most pairs in a set.")] = None,
    budget: Annotated[
        float | None, Option(metavar="SECONDS", help="How long to search, after training.")
    ] = None,
    tune: o.Tune = None,
    background: o.Background = None,
    reliability: o.Reliability = None,
    max_reject: o.MaxReject = None,
    false_accept: o.ModelFalseAccept = None,
    keep_all: o.KeepAll = False,
    band: o.Band = None,
    channel: o.Channel = None,
    encoder: o.Encoder = None,
    seed: o.Seed = 0,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    fresh: o.Fresh = False,
    form: o.Form = Format.TABLE,
) -> None:
    """Find the best pairs and combiner, and store them as a model."""
    found = polyfuse.search(**o.passed_on(context))
    if form is Format.TABLE:
        verdicts.show_search(found)
    else:
        rows = verdicts.trade_off_rows(found)
        views.show_rows(rows, list(rows[0]), form)
    log.info("Scored %s of %s sets.", f"{found.sets_scored:,}", _about(found.sets))
    if not found.finished:
        log.warning("The budget ran out. Run the command again to carry on from here.")
    announce(found.model, store)


def _about(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"about 10^{len(str(number)) - 1}"


@app.command()
def explain(
    context: Context,
    name: Annotated[str | None, Argument(help="A model, whose newest run is explained.")] = None,
    run: Annotated[int | None, Option(help="The run to explain; by default the newest.")] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """Say what each member adds to a fusion."""
    found = polyfuse.explain(**o.passed_on(context))
    if form is Format.TABLE:
        views.say(views.data_heading(found.results[0]))
        verdicts.show_contributions(found)
    elif form is Format.JSON:
        views.show_rows(verdicts.contribution_rows(found), [], form)
    else:
        rows = verdicts.contribution_rows(found)
        pairs = [{**row, **other} for row in rows for other in row["others"]]
        views.show_rows(
            pairs, [name for row in pairs[:1] for name in row if name != "others"], form
        )
