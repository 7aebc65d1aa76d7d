"""The commands that look at, and tidy, what is installed and stored."""

import logging
import shlex
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import polyfuse
from polyfuse.cli import options as o
from polyfuse.report import views
from polyfuse.report.views import Format

app = Typer()
log = logging.getLogger(__name__)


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
def models(store: o.Store = o.STORE, form: o.Form = Format.TABLE) -> None:
    """List the stored models."""
    views.show_records(polyfuse.list_models(store=store), polyfuse.ModelInfo, form)


@app.command()
def results(
    run: Annotated[int | None, Option(help="Only this run.")] = None,
    model: Annotated[str | None, Option(help="Only this model, or NAME@VERSION.")] = None,
    split: Annotated[
        Literal["tune", "test", "strangers"] | None, Option(help="Only this split.")
    ] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List the stored results."""
    found = polyfuse.list_results(run=run, model=model, split=split, store=store)
    views.show_results(found, polyfuse.Result, form)


@app.command()
def query(
    sql: Annotated[str, Argument(help="One SELECT statement over the store's views.")],
    timeout: Annotated[float, Option(help="Give up after this many seconds.")] = 60,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """Run read-only SQL on the store."""
    found = polyfuse.query(sql, timeout=timeout, store=store)
    views.show_rows(found.as_dicts(), found.columns, form)


@app.command()
def delete(
    name: Annotated[str, Argument(help="NAME for every version of a model, or NAME@VERSION.")],
    store: o.Store = o.STORE,
) -> None:
    """Delete a model with its results, for good."""
    log.info("Deleted %s.", ", ".join(polyfuse.delete(name, store=store)))
