"""Prints timelines as they arrive."""

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from polyfuse.report.output import Row, print_csv, print_json, print_table

_COLUMNS = ("sample", "start", "end", "label", "reason")


def show_turns(timeline: Any, form: str) -> list[str]:
    """Print turns as a table, JSON, CSV or RTTM, and return why any recording was unreadable."""
    errors: list[str] = []

    def heard() -> Iterator[tuple[Any, Any]]:
        for sample, turn in timeline.with_samples:
            errors.extend(filter(None, [turn.error]))
            yield sample, turn
            sys.stdout.flush()

    def rows() -> Iterator[Row]:
        return ({column: getattr(turn, column) for column in _COLUMNS} for _, turn in heard())

    if form == "json":
        print_json(rows())
    elif form == "csv":
        print_csv(rows(), _COLUMNS)
    elif form == "rttm":
        from polyfuse.report.rttm import RttmWriter  # It imports numpy, which --help is spared.

        writer = RttmWriter(timeline.samples, timeline.labels)
        sys.stdout.writelines(writer.line(s, turn) for s, turn in heard() if turn.start is not None)
    else:
        for at, (_, own) in enumerate(groupby(rows(), key=lambda row: row["sample"])):
            print(end="\n" * (at > 0))
            print_table(list(own), _COLUMNS)
    return errors
