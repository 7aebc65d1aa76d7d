"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from polyfuse.report.views import Format

Data = Annotated[
    Path, Argument(help="A folder of SPEAKER/[SESSION/]recordings, or a CSV manifest.")
]
Model = Annotated[str, Argument(help="A model's name, or NAME@VERSION.")]

Store = Annotated[
    Path, Option("--store", envvar="POLYFUSE_STORE", help="The SQLite file of models and results.")
]
STORE = Path("polyfuse.db")
Form = Annotated[Format, Option("--format", help="How to print the results.")]
Jobs = Annotated[int | None, Option(help="Processes to use; by default one for each core.")]
Fresh = Annotated[bool, Option("--fresh", help="Recompute stored members and opinions.")]
Seed = Annotated[int, Option(help="Seeds every random choice.")]

Recipe = Annotated[str, Option(help="A recipe's name, or a .toml file.")]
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
