"""The command that writes a report."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import polyfuse
from polyfuse.cli import options as o

app = Typer()
log = logging.getLogger(__name__)


@app.command()
def report(
    runs: Annotated[
        list[int] | None, Option("--run", help="A run's number; by default the newest. Repeatable.")
    ] = None,
    model: Annotated[str | None, Option(help="The runs of this model, or NAME@VERSION.")] = None,
    output: Annotated[Path, Option(help="The file to write.")] = Path("report.html"),
    store: o.Store = o.STORE,
) -> None:
    """Write one HTML file that explains a run, or compares several."""
    log.info("Wrote %s.", polyfuse.write_report(output, runs=runs, model=model, store=store))
