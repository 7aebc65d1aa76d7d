"""The command line: each command parses its arguments, calls one workflow and prints."""

import io
import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import polyfuse
from polyfuse import options as o
from polyfuse.report import views
from polyfuse.report.output import plain
from polyfuse.report.views import Format

app = typer.Typer(
    help="Combine classifiers built on different features of the same sample.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
log = logging.getLogger("polyfuse")


@app.command()
def demo(store: o.Store = o.STORE, jobs: o.Jobs = None, form: o.Form = Format.TABLE) -> None:
    """Train, fuse and identify on synthetic voices. Nothing is downloaded."""
    log.info("These voices are synthetic: the figures say nothing about real speech.")
    done = polyfuse.demo(store=store, jobs=jobs)
    _announce(done.trained, store)
    if form is Format.TABLE:
        print("\nA new recording of each synthetic voice\n")
        views.show_identifications(done.identified, form)
        print()
    views.show_results(done.results, polyfuse.Result, form)
    program = shlex.quote(sys.argv[0]) if ".venv" in Path(sys.argv[0]).parts else "polyfuse"
    print(
        "\nNow put your own recordings in one folder a speaker, and run:\n"
        f"  {program} train recordings/ --name team\n"
        f"  {program} identify team new.m4a",
        file=sys.stdout if form is Format.TABLE else sys.stderr,
    )


@app.command()
def train(
    data: o.Data,
    name: Annotated[str, Option(help="The model's name. An existing name gets a new version.")],
    recipe: o.Recipe = "default",
    pairs: o.Pairs = None,
    add_pairs: o.AddPairs = None,
    combiner: Annotated[str | None, Option(help="A combiner, replacing the recipe's.")] = None,
    tune: o.Tune = None,
    reliability: Annotated[
        float | None, Option(help="Answer `unsure` until this percentage of names is right.")
    ] = None,
    max_reject: Annotated[
        float | None, Option(help="Answer `unsure` for at most this percentage of samples.")
    ] = None,
    seed: o.Seed = 0,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    fresh: o.Fresh = False,
    form: o.Form = Format.TABLE,
) -> None:
    """Train a model on labelled recordings, and store it."""
    trained = polyfuse.train(
        data,
        name=name,
        recipe=recipe,
        pairs=pairs,
        add_pairs=add_pairs,
        combiner=combiner,
        tune=tune,
        reliability=reliability,
        max_reject=max_reject,
        seed=seed,
        store=store,
        jobs=jobs,
        fresh=fresh,
    )
    views.show_results(trained.results, polyfuse.Result, form)
    _announce(trained, store)


@app.command()
def identify(
    name: o.Model,
    paths: Annotated[list[Path], Argument(help="Recordings, folders of them, or manifests.")],
    top: Annotated[int, Option(help="How many candidates to show.")] = 3,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    form: o.Form = Format.TABLE,
) -> None:
    """Name the speaker of each recording."""
    found = polyfuse.identify(name, paths, top=top, store=store, jobs=jobs)
    views.show_identifications(found, form)
    _fail_if_any([each.error for each in found])


@app.command()
def evaluate(
    name: o.Model,
    data: o.Data,
    unit: Annotated[
        Literal["recording", "segment"] | None,
        Option(help="What to decide on; by default what the model was tuned on."),
    ] = None,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    fresh: o.Fresh = False,
    form: o.Form = Format.TABLE,
) -> None:
    """Measure a model and its members on labelled recordings."""
    found = polyfuse.evaluate(name, data, unit=unit, store=store, jobs=jobs, fresh=fresh)
    views.show_results(found, polyfuse.Result, form)


@app.command()
def compare(
    data: o.Data,
    tune: o.Tune = None,
    test: Annotated[Path | None, Option(help="The recordings to report on.")] = None,
    recipe: o.Recipe = "default",
    pairs: o.Pairs = None,
    add_pairs: o.AddPairs = None,
    combiners: Annotated[
        list[str] | None, Option("--combiner", help="Replaces the recipe's. Repeatable.")
    ] = None,
    seed: o.Seed = 0,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    fresh: o.Fresh = False,
    form: o.Form = Format.TABLE,
) -> None:
    """Compare pairs and combiners on test recordings, training each pair once."""
    found = polyfuse.compare(
        data,
        tune=tune,
        test=test,
        recipe=recipe,
        pairs=pairs,
        add_pairs=add_pairs,
        combiners=combiners,
        seed=seed,
        store=store,
        jobs=jobs,
        fresh=fresh,
    )
    views.show_results(found, polyfuse.Result, form)


@app.command()
def plugins(
    name: Annotated[str | None, Argument(help="Show this plugin's settings.")] = None,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """List the installed extractors, classifiers, combiners and recipes."""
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
    split: Annotated[Literal["tune", "test"] | None, Option(help="Only this split.")] = None,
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


def main() -> None:
    """Run a command, and turn an expected failure into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(prog_name="polyfuse")
    except polyfuse.PolyfuseError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        return level + plain(record.getMessage())


def _announce(trained: "polyfuse.Trained", store: Path) -> None:
    model, speakers = f"{trained.name}@{trained.version}", len(trained.classes)
    log.info("Stored %s in %s: %d speakers, tuned %s.", model, store, speakers, trained.tuning)


def _fail_if_any(errors: list[str | None]) -> None:
    for error in filter(None, errors):
        log.error("%s", error)
    if any(errors):
        raise typer.Exit(1)
