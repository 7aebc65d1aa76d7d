"""Says in words and small tables whether fusion helps, and what a search found."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from polyfuse.report.output import Row, plain, print_table

_MOST_LINES = 12


def interval(record: Any, name: str, signed: bool = False) -> str | None:
    """Write the interval of one of a record's figures."""
    low, high = (getattr(record, f"{name}_{end}") for end in ("low", "high"))
    form = "+.1f" if signed else ".1f"
    return None if low is None else f"{low:{form}} to {high:{form}}"


def fusion_verdict(fusions: Sequence[Any]) -> str | None:
    """Say how the most accurate of some fusions of the same members does against the best."""
    compared = [each for each in fusions if each.gain is not None and each.oracle is not None]
    if not compared or compared[0].correspondency == compared[0].rival:
        return None
    best = max(compared, key=attrgetter("gain"))
    beats = "beats" if best.verdict == "better" else "does not clearly beat"
    beats = beats if round(best.gain, 1) > 0 else "does not beat"
    whose = f" with {best.system}" * (len({each.system for each in compared}) > 1)
    return (
        f"Fusion {beats} the best member: {best.gain:+.1f} points{whose} "
        f"({interval(best, 'gain', signed=True)}) against {best.rival}."
    )


def show_differences(found: Any) -> None:
    """Set the most accurate system against its nearest rivals."""
    best = max(found.results, key=attrgetter("accuracy"))
    titles = {each.result: _titled(each, found.results) for each in found.results}
    gaps = [d for d in found.differences if d.result == best.result and d.metric == "accuracy"]
    if not gaps:
        return
    clear = sum(each.verdict == "better" for each in gaps)
    print("\n" + plain(f"The most accurate is {titles[best.result]}."), end=" ")
    print(f"It really differs from {clear} of the other {len(gaps)}.\n")
    rows = [
        {
            "difference": each.difference,
            "95% interval": interval(each, "difference", signed=True),
            "verdict": each.verdict,
            "against": titles[each.rival_result],
        }
        for each in sorted(gaps, key=attrgetter("difference"))[:_MOST_LINES]
    ]
    print_table(rows, list(rows[0]))
    if len(gaps) > len(rows):
        print("The view `differences` has the rest, and every other two systems.")


def contribution_rows(found: Any) -> list[Row]:
    """Return one row for each member of each fusion, with how it compares with the others."""
    results = {each.result: each for each in found.results}
    rows: list[Row] = []
    accuracies = {each.system: each.accuracy for each in found.results if each.kind == "member"}
    for number, own in groupby(found.contributions, key=attrgetter("result")):
        added = list(own)
        fusion = results[number]
        names = {each.member for each in added}
        shared = {name: getattr(fusion, name) for name in ("run", "split", "oracle", "verdict")}
        for each in added:
            others = [a for a in found.agreements if a.member == each.member and a.other in names]
            own_figures = {"accuracy": accuracies[each.member], "fusion_accuracy": fusion.accuracy}
            rows.append(
                {**vars(each), "refitted": bool(each.refitted), **own_figures, **shared}
                | {"others": [vars(other) for other in others]}
            )
    return rows


def show_contributions(found: Any) -> None:
    """For each set of members, show what each adds under its most accurate combiner."""
    numbers = {each.result for each in found.contributions}
    fusions = [each for each in found.results if each.result in numbers]
    if not fusions:
        print("\nThis run has no fusion of several members.")
    for _, same in groupby(fusions, key=attrgetter("correspondency", "title")):
        best = max(same, key=attrgetter("accuracy"))
        print(
            "\n"
            + plain(f"{best.title or 'Combined'}, with {best.system}: {best.accuracy:.1f}% right.")
        )
        print(f"Some member is right on {best.oracle:.1f}% (the oracle).")
        print(plain(fusion_verdict([best]) or ""), end="\n\n")
        _show_members(found, [each for each in found.contributions if each.result == best.result])


def _show_members(found: Any, added: list[Any]) -> None:
    accuracies = {each.system: each.accuracy for each in found.results if each.kind == "member"}
    rows = [
        {
            "#": number,
            "accuracy": accuracies[each.member],
            "contribution": each.contribution,
            "95% interval": interval(each, "contribution", signed=True),
            "member": each.member,
        }
        for number, each in enumerate(added, start=1)
    ]
    print_table(rows, list(rows[0]))
    numbers = {each.member: number for number, each in enumerate(added, start=1)}
    alike = [a for a in found.agreements if numbers.get(a.member, 1e9) < numbers.get(a.other, 0)]
    alike.sort(key=lambda each: -(each.agreement or 0))
    rows = [{**vars(a), "members": f"{numbers[a.member]} and {numbers[a.other]}"} for a in alike]
    print("\nThe members that are most alike" if len(rows) > _MOST_LINES else "")
    print_table(rows[:_MOST_LINES], ["members", "agreement", "double_fault"])


def trade_off_rows(found: Any) -> list[Row]:
    """Return the winner of a search, and whatever beats everything cheaper."""
    predicted = found.predicted
    figures = predicted.accuracy, predicted.accuracy_high, predicted.accuracy_low
    names = "predicted_error", "predicted_error_low", "predicted_error_high"
    return [
        vars(each)
        | {n: 100 - f if each.chosen else None for n, f in zip(names, figures, strict=True)}
        for each in found.tried
        if each.efficient or each.chosen
    ]


def show_search(found: Any) -> None:
    rows = trade_off_rows(found)
    names = list(dict.fromkeys([*found.pairs, *(n for r in rows for n in r["pairs"])]))
    print("Error on the tuning data, against the cost of scoring in milliseconds\n")
    shown = [
        {**row, "": "winner" if row["chosen"] else None, "pairs": _numbered(row, names)}
        for row in rows
    ]
    print_table(shown, ["cost", "error", "loss", "combiner", "pairs", ""])
    print()
    print_table([{"#": at + 1, "pair": name} for at, name in enumerate(names)], ["#", "pair"])
    [winner] = (row for row in rows if row["chosen"])
    print(
        "\nThe winner's error there flatters it. On samples that took no part in the choice, the "
        "search makes\n{predicted_error:.1f}% errors ({predicted_error_low:.1f} to "
        "{predicted_error_high:.1f}): expect that.".format_map(winner)
    )
    if verdict := fusion_verdict([found.predicted]):
        print(plain(verdict))


def _numbered(row: Row, names: list[str]) -> str:
    return " ".join(map(str, sorted(names.index(name) + 1 for name in row["pairs"])))


def _titled(result: Any, results: Sequence[Any]) -> str:
    several = len({each.correspondency for each in results if each.kind == "fusion"}) > 1
    return f"{result.system} ({result.title})" if several and result.title else str(result.system)
