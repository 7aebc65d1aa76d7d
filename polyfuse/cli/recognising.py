"""The commands that use a model on new recordings."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

import polyfuse
from polyfuse.cli import options as o
from polyfuse.report import turns, views
from polyfuse.report.views import Format

app = Typer()


@app.command()
def identify(
    context: Context,
    name: o.Model,
    paths: o.Paths,
    top: Annotated[int, Option(help="How many candidates to show.")] = 3,
    closed_set: o.ClosedSet = False,
    false_accept: o.Strangers = None,
    explain: Annotated[
        bool, Option("--explain", help="Show each member's opinion and weight.")
    ] = False,
    timeline: Annotated[
        bool, Option("--timeline", help="Say who speaks when, and store it.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Recompute stored timelines.")] = False,
    channel: o.Channel = None,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    form: Annotated[
        Literal["table", "json", "csv", "rttm"], Option("--format", help="rttm is for --timeline.")
    ] = "table",
) -> None:
    """Name the speaker of each recording."""
    if (timeline and explain) or (form == "rttm" and not timeline):
        raise polyfuse.UsageError(
            "--format rttm needs --timeline, and --explain does not go with it."
        )
    if timeline:
        found = polyfuse.timeline(**o.passed_on(context, "timeline", "top", "explain"))
        o.fail_if_any(turns.show_turns(found, form))
    else:
        named = polyfuse.identify(**o.passed_on(context, "timeline", "fresh"))
        views.show_identifications(named, Format(form))
        o.fail_if_any(each.error for each in named)


@app.command()
def verify(
    context: Context,
    name: o.Model,
    speaker: Annotated[str | None, Argument(help="Who is claimed to speak.")] = None,
    paths: Annotated[list[Path] | None, Argument(help="Recordings, folders or manifests.")] = None,
    trials: Annotated[
        Path | None, Option(help="A trial list, as of Kaldi, VoxCeleb or NIST.")
    ] = None,
    root: Annotated[
        Path | None, Option(help="Where its paths start; by default beside it.")
    ] = None,
    false_accept: Annotated[
        float | None, Option(help="The percentage of false claims to accept; by default 1.")
    ] = None,
    scores: Annotated[Path | None, Option(help="Also write this score file.")] = None,
    plot: o.Plot = None,
    channel: o.Channel = None,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    form: o.Form = Format.TABLE,
) -> None:
    """Test claims of who is speaking."""
    found = polyfuse.verify(**o.passed_on(context))
    views.show_records(found, polyfuse.Verification, form)
    o.fail_if_any(each.error for each in found)
