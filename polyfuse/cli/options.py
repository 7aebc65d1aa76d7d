"""The arguments and options that several commands share."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from polyfuse.report.views import Format

log = logging.getLogger(__name__)

Data = Annotated[
    Path,
    Argument(help="A folder of SPEAKER/[SESSION/]files, a CSV manifest, or a folder of tables."),
]
Model = Annotated[str, Argument(help="A model's name, or NAME@VERSION.")]

Store = Annotated[
    Path, Option("--store", envvar="POLYFUSE_STORE", help="The SQLite file of models and results.")
]
STORE = Path("polyfuse.db")
Form = Annotated[Format, Option("--format", help="How to print the results.")]
Jobs = Annotated[int | None, Option(help="Processes to use; by default one for each core.")]
Scheduler = Annotated[
    str | None, Option(help="The address of a Dask scheduler, whose workers are to do the work.")
]
Fresh = Annotated[bool, Option("--fresh", help="Recompute stored members and opinions.")]
Seed = Annotated[int, Option(help="Seeds every random choice.")]

Recipe = Annotated[
    str | None, Option(help="A name or a .toml file; by default `default`, or `tables`.")
]
Pairs = Annotated[
    list[str] | None,
    Option("--pair", help="CLASSIFIER:FEATURE, replacing the recipe's. Repeatable."),
]
AddPairs = Annotated[
    list[str] | None, Option("--add-pair", help="CLASSIFIER:FEATURE, added to them. Repeatable.")
]
Tune = Annotated[
    Path | None,
    Option(help="Other recordings of the same speakers, for the combiner and the thresholds."),
]
Background = Annotated[
    Path | None, Option(help="Recordings of other people, as impostors and for background models.")
]
Encoder = Annotated[
    str | None, Option(help="A speaker encoder: an .onnx file, or its name on Hugging Face.")
]
KeepAll = Annotated[
    bool, Option("--keep-all", help="Use even recordings that do not sound like their speaker.")
]
Channel = Annotated[
    int | None, Option(help="Listen to one channel of each recording: 1 is left, and 2 is right.")
]
Band = Annotated[
    str | None,
    Option(help="Listen only to `telephone` or LOW-HIGH Hz; by default, to what all the data has."),
]
Paths = Annotated[
    list[Path], Argument(help="Recordings, folders of them, or manifests; - for standard input.")
]
Plot = Annotated[Path | None, Option(help="Draw DET curves in this .png, .svg or .pdf file.")]

ClosedSet = Annotated[bool, Option("--closed-set", help="Take every speaker for an enrolled one.")]
Strangers = Annotated[
    float | None,
    Option("--false-accept", help="The percentage of strangers who may get a name; by default 5."),
]
Reliability = Annotated[
    float | None, Option(help="Answer `unsure` until this percentage of names is right.")
]
MaxReject = Annotated[
    float | None, Option(help="Answer `unsure` for at most this percentage of samples.")
]
ModelFalseAccept = Annotated[
    float | None, Option(help="The model's own default for `identify` and `verify`, in percent.")
]
TargetPrior = Annotated[float, Option(help="For DCF: the probability that a claim is true.")]
MissCost = Annotated[float, Option(help="For DCF: the cost of refusing a true claim.")]
FalseAcceptCost = Annotated[float, Option(help="For DCF: the cost of accepting a false claim.")]


def passed_on(context: Context, *kept: str) -> dict[str, Any]:
    """Return a command's arguments for its workflow, which gives them the same names."""
    given = {name: value for name, value in context.params.items() if name not in ("form", *kept)}
    if given.get("paths"):
        given["paths"] = [sys.stdin if str(path) == "-" else path for path in given["paths"]]
    return given


def fail_if_any(errors: Iterable[str | None]) -> None:
    """Once the results are printed, say what could not be read, and end with status 1."""
    distinct = dict.fromkeys(filter(None, errors))
    for error in distinct:
        log.error("%s", error)
    if distinct:
        raise Exit(1)
