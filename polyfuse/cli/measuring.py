"""The commands that measure models, pairs, combiners and score files."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option, Typer
from typer.core import TyperCommand

import polyfuse
from polyfuse.cli import options as o
from polyfuse.report import verdicts, views
from polyfuse.report.views import Format

app = Typer()
log = logging.getLogger(__name__)


@app.command()
def evaluate(
    context: Context,
    name: o.Model,
    data: o.Data,
    strangers: Annotated[
        Path | None, Option(help="Recordings of people who are not enrolled.")
    ] = None,
    unit: Annotated[
        Literal["recording", "clip", "segment"] | None,
        Option(help="What to decide on; by default recordings, or the recipe's segments."),
    ] = None,
    closed_set: o.ClosedSet = False,
    false_accept: o.Strangers = None,
    target_prior: o.TargetPrior = 0.01,
    miss_cost: o.MissCost = 1,
    false_accept_cost: o.FalseAcceptCost = 1,
    plot: o.Plot = None,
    channel: o.Channel = None,
    encoder: o.Encoder = None,
    store: o.Store = o.STORE,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    fresh: o.Fresh = False,
    form: o.Form = Format.TABLE,
) -> None:
    """Measure a model on labelled recordings."""
    results = polyfuse.evaluate(**o.passed_on(context))
    views.show_results(results, polyfuse.Result, form)
    o.fail_if_any(results.errors)


@app.command()
def compare(
    context: Context,
    data: o.Data,
    tune: o.Tune = None,
    test: Annotated[Path | None, Option(help="The recordings to report on.")] = None,
    background: o.Background = None,
    recipe: o.Recipe = None,
    pairs: o.Pairs = None,
    add_pairs: o.AddPairs = None,
    combiners: Annotated[
        list[str] | None, Option("--combiner", help="Replaces the recipe's. Repeatable.")
    ] = None,
    normalisations: Annotated[
        list[str] | None, Option("--normalisation", help="Replaces the recipe's. Repeatable.")
    ] = None,
    plot: o.Plot = None,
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
    """Compare pairs and combiners on test data."""
    results = polyfuse.compare(**o.passed_on(context))
    views.show_results(results, polyfuse.Result, form)
    if form is Format.TABLE:
        verdicts.show_differences(polyfuse.explain(run=results[0].run, store=store))
    o.fail_if_any(results.errors)


class _GreedyApply(TyperCommand):
    """Lets `--apply` take every file that follows it, where an option takes just one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        applying = False
        for word in args:
            if word.startswith("-"):
                applying = word.partition("=")[0] == "--apply"
            elif applying and spread[-1] != "--apply":
                spread.append("--apply")
            spread.append(word)
        return super().parse_args(ctx, spread)


@app.command(cls=_GreedyApply)
def fuse(
    context: Context,
    scores: Annotated[list[Path] | None, Argument(help="One score file for each system.")] = None,
    key: Annotated[Path | None, Option(help="The trial list that says which are targets.")] = None,
    apply: Annotated[
        list[Path] | None, Option(help="New score files, matched by name or else by order.")
    ] = None,
    name: Annotated[str, Option(help="The model to store, or to apply.")] = "fusion",
    output: Annotated[Path | None, Option(help="Write the fused scores to this file.")] = None,
    target_prior: o.TargetPrior = 0.01,
    miss_cost: o.MissCost = 1,
    false_accept_cost: o.FalseAcceptCost = 1,
    store: o.Store = o.STORE,
    form: o.Form = Format.TABLE,
) -> None:
    """Fuse and calibrate verification score files."""
    fused = polyfuse.fuse(
        scores or (), apply=apply or (), **o.passed_on(context, "scores", "apply")
    )
    if apply and not output:
        both = zip(fused.trials, fused.scores, strict=True)
        rows = [{"speaker": a, "sample": b, "score": score} for (a, b), score in both]
        views.show_rows(rows, ["speaker", "sample", "score"], form)
    elif key:
        views.show_results(fused.results, polyfuse.Result, form)
    weights = ", ".join(f"{weight:.4g}" for weight in fused.weights)
    verb = "Stored" if key else "Applied"
    log.info(
        "%s %s@%d: weights %s; bias %.4g.", verb, fused.name, fused.version, weights, fused.bias
    )
