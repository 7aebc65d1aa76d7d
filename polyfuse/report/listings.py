"""Layouts for looking through the store: ranked results, and how a model was made."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from polyfuse.core.errors import listing
from polyfuse.report.output import print_csv_rows, print_json, print_json_rows, print_table
from polyfuse.report.views import Format, say, show_rows

_USUAL_FIGURES = ("accuracy", "rejection", "eer")


def show_plain_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], form: Format) -> None:
    """Show rows as the store gives them, however many there are."""
    if form is Format.JSON:
        print_json_rows(rows, columns)
    elif form is Format.CSV:
        print_csv_rows(rows, columns)
    else:
        print_table([dict(zip(columns, row, strict=True)) for row in rows], columns)


def show_flat_results(results: Sequence[Any], metrics: Sequence[str]) -> None:
    """One line a result, led by the metrics that were asked about, with their intervals."""
    rows = [vars(result) for result in results]
    ends = [f"{metric}{end}" for metric in metrics for end in ("", "_low", "_high")]
    columns = [*ends, *_USUAL_FIGURES, "run", "model", "split", "samples", "unit", "dataset"]
    columns += ["normalisation", "system", "correspondency"]
    rows = [row | {"correspondency": None} if row["kind"] == "member" else row for row in rows]
    filled = [c for c in dict.fromkeys(columns) if any(row.get(c) is not None for row in rows)]
    print_table(rows, filled)


def show_provenance(versions: Sequence[Any], form: Format) -> None:
    if form is Format.JSON:
        print_json(map(asdict, versions))
    elif form is Format.CSV:
        show_rows([_flat(each) for each in versions], [f.name for f in fields(versions[0])], form)
    else:
        for at, version in enumerate(versions):
            print("\n" * (at > 0), end="")
            _describe(version)


def _flat(version: Any) -> dict[str, Any]:
    return {
        **vars(version),
        "packages": [f"{name} {number}" for name, number in version.packages.items()],
        "data": [f"{used.split} {used.dataset} {used.fingerprint}" for used in version.data],
        "members": [member.pair for member in version.members],
    }


def _describe(version: Any) -> None:
    made = version.made_by and f"{version.made_by}, in run {version.run}"
    facts = {
        "Stored": f"{version.created} UTC",
        "Made by": made,
        "From": version.parent,
        "Imported": version.imported_from and f"was {version.imported_from}",
        "Recipe": version.recipe,
        "Classes": version.labels and f"{version.classes:,}: {listing(version.labels)}",
        "Scores": version.correspondency if version.kind == "scores" else None,
        "Combiner": version.combiner,
        "Threshold": None if version.threshold is None else f"{version.threshold:.4g}",
        "Normalisation": version.normalisation,
        "Seed": None if version.seed is None else str(version.seed),
        "Packages": ", ".join(_flat(version)["packages"]),
    }
    say(f"{version.name}@{version.version}", *(f"  {k:<15}{v}" for k, v in facts.items() if v))
    if version.members:
        print()
        print_table([vars(member) for member in version.members], ["threshold", "pair"])
    if version.data:
        print()
        rows = [vars(used) | {"fingerprint": used.fingerprint[:16]} for used in version.data]
        columns = ("split", "samples", "classes", "fingerprint", "dataset")
        print_table(rows, [column for column in columns if any(row[column] for row in rows)])
    say("", "To make it again:", *(f"  {command}" for command in version.commands))
