"""CSV manifests: one row a recording, or a stretch of one."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyfuse.core.errors import listing
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.tables import Reader, shown, why_no_number
from polyfuse.datasets.text import fault_at, normal, written_path

SPLITS = ("train", "tune", "background", "test", "strangers")
LATEST_SECOND = 1_000_000
_NAMES = {"speaker", "label", "session"}


class _Row(NamedTuple):
    path: str
    speaker: str
    label: str
    session: str
    split: str
    channel: str
    start: str
    end: str


def manifest_samples(file: Path, labelled: bool = True) -> list[Sample]:
    """Read a manifest. Relative paths start from its folder."""
    columns, times = _read(file)
    folder, has_splits, samples = file.parent, any(columns["split"]), []
    for at, cells in enumerate(zip(*columns.values(), strict=True)):
        if any(cells):
            try:
                row = _Row(*cells)
                samples.append(_sample(folder, row, times[at], at + 1, labelled, has_splits))
            except ValueError as cause:
                raise fault_at(file, at + 1, str(cause)) from None
    return samples


def _read(file: Path) -> tuple[dict[str, Any], list[list[float]]]:
    """Return the text of every column, and each row's start and end."""
    with Reader.open() as reader:
        table = reader.table(file, "path")
        places = table.places(_Row._fields)
        texts = dict(zip(places, table.texts(places.values()), strict=True))
        texts |= {name: normal(texts[name]) for name in texts.keys() & _NAMES}
        times = np.full((len(texts["path"]), 2), np.nan)
        if given := {at: places[n] for at, n in enumerate(("start", "end")) if n in places}:
            times[:, list(given)] = table.numbers(list(given.values()))
    return {name: texts.get(name, [""] * len(times)) for name in _Row._fields}, times.tolist()


def _sample(
    folder: Path, row: _Row, times: list[float], number: int, labelled: bool, has_splits: bool
) -> Sample:
    """Raise ValueError, saying why, if the row is at fault."""
    if not row.path:
        raise ValueError("the path is empty. Fill it in, or remove the row.")
    split = row.split.lower()
    if has_splits and split not in SPLITS:
        raise ValueError(f"the split is {shown(row.split)}. Use one of: {listing(SPLITS)}.")
    start, end = _seconds("start", row.start, times[0]) or 0, _seconds("end", row.end, times[1])
    if end is not None and end <= start:
        raise ValueError(f"the end ({end:g}) is not after the start ({start:g}).")
    path, label = written_path(folder, row.path), _label(row, labelled)
    return Sample(path, label, row.session, start, end, _channel(row.channel), split, row=number)


def _label(row: _Row, required: bool) -> str:
    if required and not (row.speaker or row.label):
        raise ValueError("there is no speaker. Name one in a 'speaker' or 'label' column.")
    if row.speaker and row.label and row.speaker != row.label:
        raise ValueError("'speaker' and 'label' differ. Keep one of the two columns.")
    return row.speaker or row.label


def _seconds(column: str, text: str, seconds: float) -> float | None:
    if math.isnan(seconds):
        return None
    if math.isinf(seconds):
        raise ValueError(f"the {column} must be in seconds, and {why_no_number(text)}")
    if not 0 <= seconds < LATEST_SECOND:
        raise ValueError(f"the {column} {shown(text)} is not a time. Give seconds, such as 12.5.")
    return seconds


def _channel(text: str) -> int | None:
    if not text:
        return None
    # pandas writes 1.0 in a column that has empty cells.
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,2})(?:[.,]0{1,2})?", text)):
        raise ValueError(f"the channel is {shown(text)}. Count from 1: left is 1, and right is 2.")
    return int(match[1])
