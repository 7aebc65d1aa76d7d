"""How each kind of answer is laid out in each format."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from enum import StrEnum
from itertools import groupby
from typing import Any

from polyfuse.report.output import Row, plain, print_csv, print_json, print_table
from polyfuse.report.verdicts import fusion_verdict, interval

_FIGURES = (
    *("threshold", "identification", "substitution", "rejection", "reliability", "accuracy"),
    *("95% interval", "false_accept", "false_reject", "eer", "min_dcf", "dcf", "cllr"),
)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def show_rows(rows: Sequence[Row], columns: Sequence[str], form: Format) -> None:
    if form is Format.JSON:
        print_json(rows)
    elif form is Format.CSV:
        print_csv(rows, columns)
    else:
        print_table(rows, columns)


def say(*lines: str) -> None:
    print("\n".join(map(plain, lines)))


def show_records(records: Sequence[Any], kind: type, form: Format) -> None:
    """Show flat dataclasses, one a row. A table leaves out the columns that are empty."""
    rows, columns = [vars(record) for record in records], [field.name for field in fields(kind)]
    show_rows(rows, _filled(rows, columns) if form is Format.TABLE else columns, form)


def show_results(results: Sequence[Any], kind: type, form: Format) -> None:
    """In a table, what results have in common goes into headings."""
    if form is not Format.TABLE or not results:
        show_records(results, kind, form)
        return
    for number, (heading, same_data) in enumerate(groupby(results, key=data_heading)):
        print("\n" * (number > 0) + plain(heading))
        for title, group in groupby(same_data, key=_group_heading):
            print(f"\n{plain(title)}")
            same = list(group)
            _print_results([{**vars(r), "95% interval": _main_interval(r)} for r in same])
            if verdict := same[0].split != "strangers" and fusion_verdict(same):
                say(verdict)


def show_identifications(found: Sequence[Any], form: Format) -> None:
    """JSON nests the candidates and members; a table or CSV gives each its own columns."""
    if form is Format.JSON:
        print_json(map(asdict, found))
        return
    rows = [_identification_row(each, brief=form is Format.TABLE) for each in found]
    show_rows(rows, list(dict.fromkeys(column for row in rows for column in row)), form)
    for each in found if form is Format.TABLE else ():
        if members := [vars(member) for member in each.members]:
            say("", each.sample)
            print_table(members, _filled(members, [*list(members[0])[1:], "pair"]))


def _filled(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    return [c for c in columns if not rows or any(row.get(c) is not None for row in rows)]


def _main_interval(result: Any) -> str | None:
    return interval(result, "false_accept" if result.split == "strangers" else "accuracy")


def _print_results(rows: list[dict[str, Any]]) -> None:
    features = {row["system"].partition(":")[2] for row in rows}
    if len(rows) > 1 and rows[0]["kind"] == "member" and len(features) == 1 and all(features):
        say(f"On {features.pop()}")
        for row in rows:
            row["system"] = row["system"].partition(":")[0]
    if rows[0]["split"] == "strangers":
        print_table(rows, ["system", "false_accept", "95% interval", "rejection"])
    elif len({row["system"] for row in rows}) < len(rows) and rows[0]["normalisation"]:
        _print_by_normalisation(rows)
    else:
        # Long names go last, so that the figures stay on the screen.
        figures = _filled(rows, _FIGURES)
        is_long = max(len(row["system"]) for row in rows) > 60
        print_table(rows, [*figures, "system"] if is_long else ["system", *figures])


def _print_by_normalisation(rows: list[dict[str, Any]]) -> None:
    """One row a system, and one column of EERs for each normalisation."""
    systems: dict[str, dict[str, Any]] = {}
    for row in rows:
        first = {"system": row["system"], "identification error": 100 - row["accuracy"]}
        systems.setdefault(row["system"], first)[f"eer {row['normalisation']}"] = row["eer"]
    merged = list(systems.values())
    print_table(merged, list(dict.fromkeys(column for row in merged for column in row)))


def data_heading(result: Any) -> str:
    model = f" of {result.model}" if result.model else ""
    role = "tune, held out" if result.split == "tune" else result.split
    return (
        f"Run {result.run}{model}: {result.samples:,} {result.unit}s of {result.dataset} ({role})"
    )


def _group_heading(result: Any) -> str:
    if result.kind == "member":
        return "Members"
    is_short = len(result.correspondency) < 200
    return f"{result.title or 'Combined'}" + f": {result.correspondency}" * is_short


def _identification_row(found: Any, brief: bool) -> Row:
    row = {"sample": found.sample, "label": found.label, "reason": found.reason}
    for rank, candidate in enumerate(found.candidates, start=1):
        figures = {"llr": candidate.llr} if brief else vars(candidate)
        row[f"candidate_{rank}"] = candidate.label
        row |= {f"{name}_{rank}": value for name, value in figures.items() if name != "label"}
    for at, member in enumerate([] if brief else found.members, start=1):
        row |= {f"member_{at}_{name}": value for name, value in vars(member).items()}
    return row
