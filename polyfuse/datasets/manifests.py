"""CSV manifests: one row a recording, or a stretch of one."""

import math
import re
from pathlib import Path

from polyfuse.core.errors import listing
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.tables import Row, read_rows

SPLITS = ("train", "tune", "background", "test", "strangers")

_COLUMNS = ("path", "speaker", "label", "session", "split", "start", "end")


def manifest_samples(file: Path, labelled: bool = True) -> list[Sample]:
    """Read a manifest. Relative paths start from its folder."""
    rows = read_rows(file, "path", _COLUMNS)
    has_splits = any("split" in row.cells for row in rows)
    return [_sample(row, labelled, has_splits) for row in rows]


def _sample(row: Row, labelled: bool, has_splits: bool) -> Sample:
    cells = row.cells
    if "path" not in cells:
        raise row.fault("the path is empty. Fill it in, or remove the row.")
    split = cells.get("split", "").lower()
    if has_splits and split not in SPLITS:
        raise row.fault(f"the split is '{split}'. Use one of: {listing(SPLITS)}.")
    start, end = _seconds(row, "start") or 0, _seconds(row, "end")
    if end is not None and end <= start:
        raise row.fault(f"the end ({end:g}) is not after the start ({start:g}).")
    path = row.file.parent / cells["path"].replace("\\", "/")
    return Sample(path, _label(row, labelled), cells.get("session", ""), start, end, split=split)


def _label(row: Row, required: bool) -> str:
    names = {row.cells[column] for column in ("speaker", "label") if column in row.cells}
    if required and not names:
        raise row.fault("there is no speaker. Name one in a 'speaker' or 'label' column.")
    if len(names) > 1:
        raise row.fault("'speaker' and 'label' differ. Keep one of the two columns.")
    return "".join(names)


def _seconds(row: Row, column: str) -> float | None:
    text = row.cells.get(column)
    if text is None:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise row.fault(f"the {column} '{text}' may be thousands or decimals. Use a decimal point.")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e6:
        raise row.fault(f"the {column} '{text}' is not a time. Give seconds, such as 12.5.")
    return seconds
