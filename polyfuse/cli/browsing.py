"""The commands that look at, and tidy, what is installed and stored."""

import logging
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
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List the installed plugins."""
    if name is None:
        views.show_records(polyfuse.list_plugins(), polyfuse.PluginInfo, form)
    else:
        views.show_records(polyfuse.list_settings(name), polyfuse.SettingInfo, form)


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
