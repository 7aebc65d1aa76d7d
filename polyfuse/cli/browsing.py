"""The commands that look at, and tidy, what is installed and stored."""

import gc
import logging
import shlex
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

import polyfuse
from polyfuse.cli import options as o
from polyfuse.report import listings, views
from polyfuse.report.views import Format

app = Typer()
log = logging.getLogger(__name__)

# Results in a table for people, unless they ask for a run or a number.
_PAGE = 200


@app.command()
def plugins(
    name: Annotated[str | None, Argument(help="Show this plugin's settings.")] = None,
    new: Annotated[
        Path | None, Option(metavar="DIR", help="Write a working plugin package to start from.")
    ] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List the installed plugins, describe one, or start your own."""
    if new is not None and name is not None:
        raise polyfuse.UsageError("Give NAME or --new, not both. The folder names a new package.")
    if new is not None:
        folder = shlex.quote(str(polyfuse.new_plugin(new)))
        log.info("Wrote a plugin. Try it: cd %s && pip install -e '.[test]' && pytest", folder)
    elif name is None:
        views.show_records(polyfuse.list_plugins(), polyfuse.PluginInfo, form)
    elif form is Format.TABLE:
        _describe_parts(polyfuse.list_settings(name))
    else:
        views.show_records(polyfuse.list_settings(name), polyfuse.SettingInfo, form)


def _describe_parts(settings: "list[polyfuse.SettingInfo]") -> None:
    """Put what a part's settings have in common above them."""
    parts = groupby(settings, key=attrgetter("name", "kind", "package", "summary", "error"))
    for (name, kind, package, summary, error), same in parts:
        views.say(f"{name} ({kind or 'entry point'} of {package})", *filter(None, [summary]), "")
        if rows := [vars(row) for row in same if row.setting]:
            columns = ("setting", "default", "accepts", "description")
            views.show_rows(rows, [c for c in columns if any(r[c] for r in rows)], Format.TABLE)
        else:
            views.say(f"Error: {error}" if error else "It has no settings.")


@app.command()
def models(
    name: Annotated[str | None, Argument(help="Show how NAME or NAME@VERSION was made.")] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List the stored models, or one model's versions and provenance."""
    if name is None:
        views.show_records(polyfuse.list_models(store=store), polyfuse.ModelInfo, form)
    else:
        listings.show_provenance(polyfuse.describe_model(name, store=store), form)


@app.command()
def results(
    context: Context,
    run: Annotated[int | None, Option(help="Only this run.")] = None,
    model: Annotated[str | None, Option(help="Only this model, or NAME@VERSION.")] = None,
    split: Annotated[
        Literal["tune", "test", "strangers"] | None, Option(help="Only this split.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Only this data: a path, or a part of one.")] = None,
    pair: Annotated[
        str | None,
        Option(help="Only this pair, classifier or feature, and the fusions that hold it."),
    ] = None,
    combiner: Annotated[str | None, Option(help="Only fusions by this combiner.")] = None,
    kind: Annotated[
        Literal["member", "fusion"] | None, Option(help="Only members, or only fusions.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(help="Only where a test such as 'eer<5' holds. Repeatable.")
    ] = None,
    sort: Annotated[
        str | None, Option(metavar="METRIC", help="Put the best by this metric first.")
    ] = None,
    limit: Annotated[
        int | None, Option(help=f"Only so many: the best, or the newest. A table shows {_PAGE}.")
    ] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List, filter and sort the stored results."""
    from polyfuse.storage.filters import metrics_named  # --help has no use for the store.
    from polyfuse.workflows.browse import result_rows

    filters: dict[str, Any] = o.passed_on(context) | {"where": where or ()}
    if form is not Format.TABLE:
        gc.disable()  # It would walk through every row again and again, and free nothing.
        rows = result_rows(**filters)
        listings.show_plain_rows(rows.columns, rows.rows, form)
        return
    is_paged = limit is None and run is None
    filters["limit"] = _PAGE + 1 if is_paged else limit
    found = polyfuse.list_results(**filters)
    if is_cut := is_paged and len(found) > _PAGE:
        found.pop(-1 if sort else 0)
    if not found:
        log.info("No results match.")
    elif sort or where or pair or combiner:
        listings.show_flat_results(found, metrics_named(sort, where or ()))
    else:
        views.show_results(found, polyfuse.Result, form)
    if is_cut:
        which = "best" if sort else "newest"
        views.say("", f"These are the {which} {_PAGE}. For more, give --limit or --format csv.")


@app.command()
def query(
    sql: Annotated[str, Argument(help="One SELECT statement over the store's views.")],
    timeout: Annotated[float, Option(help="Give up after this many seconds.")] = 60,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """Run read-only SQL on the store."""
    found = polyfuse.query(sql, timeout=timeout, store=store)
    listings.show_plain_rows(found.columns, found.rows, form)


@app.command()
def export(
    name: o.Model,
    file: Annotated[Path, Argument(help="The file to write, such as team.polyfuse.")],
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    store: o.Store = o.STORE,
) -> None:
    """Write one model to a single file, for `import`."""
    log.info("Wrote %s to %s.", polyfuse.export_model(name, file, force=force, store=store), file)


@app.command("import")
def import_(
    context: Context,
    file: Annotated[Path, Argument(help="A file from `export`.")],
    name: Annotated[str | None, Option(help="Store it under this name, and not its own.")] = None,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
) -> None:
    """Add an exported model, as the next version of its name."""
    log.info("Stored %s in %s.", polyfuse.import_model(**o.passed_on(context)), store)


@app.command()
def delete(
    name: Annotated[
        str | None, Argument(help="NAME for every version of a model, or NAME@VERSION.")
    ] = None,
    runs: Annotated[
        list[int] | None, Option("--run", help="A run that made no model. Repeatable.")
    ] = None,
    cache: Annotated[bool, Option("--cache", help="All work that was kept for reuse.")] = False,
    store: o.Store = o.STORE,
) -> None:
    """Delete a model with its results, runs or reusable work, for good."""
    log.info("Deleted %s.", ", ".join(polyfuse.delete(name, runs=runs, cache=cache, store=store)))
