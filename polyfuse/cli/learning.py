"""The commands that make and change models."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

import polyfuse
from polyfuse.cli import options as o
from polyfuse.core.errors import listing
from polyfuse.report import views
from polyfuse.report.views import Format

app = Typer()
log = logging.getLogger(__name__)

Speaker = Annotated[str, Argument(help="The speaker's name.")]


_DEMOS = {
    "voices": (
        "These voices are synthetic: the figures say nothing about real speech.",
        "Now put your own recordings in one folder a speaker, and run:",
        ["train recordings/ --name team", "identify team new.m4a"],
    ),
    "digits": (
        "These are scikit-learn's handwritten digits, described in three different ways.",
        "Now put labels.csv and a table for each view, each with ids, in a folder, and run:",
        ["train tables/ --name mine", "identify mine new-tables/"],
    ),
}


@app.command()
def demo(
    kind: Annotated[Literal["voices", "digits"], Argument(help="What to try it on.")] = "voices",
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    form: o.Form = Format.TABLE,
) -> None:
    """Try polyfuse, with nothing to download.

    Trains, fuses, identifies and shows the stored results.
    """
    opening, closing, commands = _DEMOS[kind]
    log.info(opening)
    done = polyfuse.demo(kind, store=store, jobs=jobs)
    announce(done.trained, store)
    if form is Format.TABLE:
        print("\nSome new samples\n")
        views.show_identifications(done.identified, form)
        print()
    views.show_results(done.results, polyfuse.Result, form)
    program = shlex.quote(sys.argv[0]) if ".venv" in Path(sys.argv[0]).parts else "polyfuse"
    lines = ["", closing, *(f"  {program} {command}" for command in commands)]
    print("\n".join(lines), file=sys.stdout if form is Format.TABLE else sys.stderr)


@app.command()
def train(
    context: Context,
    data: o.Data,
    name: Annotated[str, Option(help="The model's name. An existing name gets a new version.")],
    recipe: o.Recipe = None,
    pairs: o.Pairs = None,
    add_pairs: o.AddPairs = None,
    combiner: Annotated[
        str | None, Option(help="A combiner or auto, replacing the recipe's.")
    ] = None,
    tune: o.Tune = None,
    background: o.Background = None,
    reliability: o.Reliability = None,
    max_reject: o.MaxReject = None,
    false_accept: o.ModelFalseAccept = None,
    normalisation: Annotated[
        str | None, Option(help="auto, none, cohort, best-other, z-norm, t-norm or s-norm.")
    ] = None,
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
    """Train a model on labelled recordings or tables."""
    trained = polyfuse.train(**o.passed_on(context))
    views.show_results(trained.results, polyfuse.Result, form)
    announce(trained, store)


@app.command()
def enroll(
    context: Context,
    name: o.Model,
    speaker: Speaker,
    paths: o.Paths,
    force: Annotated[
        bool, Option("--force", help="Add the audio even if it does not sound like the speaker.")
    ] = False,
    channel: o.Channel = None,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    form: o.Form = Format.TABLE,
) -> None:
    """Add a speaker, or more speech for one.

    Makes a new version of the model, without the old recordings.
    """
    views.show_records([polyfuse.enroll(**o.passed_on(context))], polyfuse.Enrolled, form)


@app.command()
def forget(
    context: Context,
    name: Annotated[str, Argument(help="A model's name.")],
    speaker: Speaker,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """Purge a speaker from every version of a model."""
    done = polyfuse.forget(**o.passed_on(context))
    if form is not Format.TABLE:
        views.show_records([done], polyfuse.Forgotten, form)
        return
    versions = listing(f"{name}@{version}" for version in done.versions)
    views.say(
        f"Purged {speaker} from {versions}.", f"Shared parameters remain: {'; '.join(done.shared)}."
    )
    if done.other_models:
        views.say(f"Other models still hold {speaker}: {', '.join(done.other_models)}.")
    if done.other_runs:
        views.say(f"Other runs still list their samples: {', '.join(map(str, done.other_runs))}.")


def announce(trained: "polyfuse.Trained", store: Path) -> None:
    model = f"{trained.name}@{trained.version}"
    classes = len(trained.classes)
    log.info("Stored %s in %s: %d classes, tuned %s.", model, store, classes, trained.tuning)
