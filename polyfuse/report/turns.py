"""Prints timelines as they arrive."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from polyfuse.report.output import Row, plain, print_csv, print_json, print_table

_COLUMNS = ("sample", "start", "end", "label", "reason")


def show_turns(turns: Iterable[Any], form: str) -> list[str]:
    """Print turns as a table, JSON, CSV or RTTM, and return why any recording was unreadable."""
    errors: list[str] = []

    def rows() -> Iterator[Row]:
        for turn in turns:
            errors.extend(filter(None, [turn.error]))
            yield {column: getattr(turn, column) for column in _COLUMNS}
            sys.stdout.flush()

    if form == "json":
        print_json(rows())
    elif form == "csv":
        print_csv(rows(), _COLUMNS)
    elif form == "rttm":
        sys.stdout.writelines(_rttm(row) for row in rows() if row["start"] is not None)
    else:
        for at, (_, own) in enumerate(groupby(rows(), key=lambda row: row["sample"])):
            print(end="\n" * (at > 0))
            print_table(list(own), _COLUMNS)
    return errors


def _rttm(row: Row) -> str:
    file, speaker = _word(Path(row["sample"]).stem), _word(row["label"] or "<unknown>")
    times = f"{row['start']:.2f} {row['end'] - row['start']:.2f}"
    return f"SPEAKER {file} 1 {times} <NA> <NA> {speaker} <NA> <NA>\n"


def _word(text: str) -> str:
    return re.sub(r"\s", "_", plain(text))
