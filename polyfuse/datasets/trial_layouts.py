"""Finds how a trial list, a key or a score file is laid out, from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import chain, islice, pairwise
from typing import NamedTuple

TRUTHS = {
    **dict.fromkeys(("target", "tgt", "1", "1.0", "true"), True),
    **dict.fromkeys(("nontarget", "non-target", "imp", "0", "0.0", "false"), False),
}
#: The channel that each side of a call is on.
SIDES = {"a": 1, "b": 2, "1": 1, "2": 2}

_MOST_HEADINGS = 5
_ROWS_TO_JUDGE = 100
# What a header may call each column, NIST's names among them.
_ROLES = {
    **dict.fromkeys(("speaker", "enrolled", "enrol", "enroll", "model", "modelid"), "claimed"),
    **dict.fromkeys(("path", "test", "sample", "utterance", "segment", "segmentid"), "tested"),
    "side": "side",
    **dict.fromkeys(("score", "llr"), "score"),
    **dict.fromkeys(("target", "targettype", "truth", "label"), "truth"),
}
_VALUES = {"score", "truth"}
_CELLS = {
    "claimed": r".+",
    "tested": r"(?!(non-?)?target$).+",  # `PATH target` has lost a field, and is no claim.
    "side": "a|b",
    "truth": "|".join(map(re.escape, TRUTHS)),
    # A damaged score still makes its line a trial, to be refused and not passed over.
    "score": r"[-+\u2212.,]*(\d[-+\d.,_e]*|inf(inity)?|nan?|n/a|null|none)|#.*",
    "": r"[-+\d.,e]+",
}
# The orders of columns that need no header. Where several fit as well, the first is taken.
_ORDERS = (
    ("claimed", "tested", "truth"),
    ("truth", "claimed", "tested"),
    ("claimed", "tested", "score"),
    ("score", "claimed", "tested"),
    # WeSpeaker's scores, as they are before and after it normalises them.
    ("claimed", "tested", "score", "truth"),
    ("claimed", "tested", "score", "truth", "", "", "", ""),
    # NIST's files, without their header.
    ("claimed", "tested", "side", "truth"),
    ("claimed", "tested", "side", "score"),
    ("claimed", "tested", "side"),
    ("claimed", "tested"),
)


class Layout(NamedTuple):
    separator: str
    #: What each column holds: `claimed`, `tested`, `side`, `score`, `truth`, or nothing to read.
    roles: list[str]
    lines_above: int
    has_header: bool = False


def rows_of(blocks: Iterable[str], separator: str, above: int = 0) -> Iterator[list[str]]:
    """Yield the cells of the lines from `above` on. A space stands for any run of blanks."""
    if separator == " ":
        blocks = (block.replace("\t", " ").replace("\u00a0", " ") for block in blocks)
    lines = islice(chain.from_iterable(map(StringIO, blocks)), above, None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def find_layout(head: str, value: str) -> Layout | None:
    """Go by the header, or else by the order that explains most cells. `value` is sought too."""
    tops = {each: list(islice(_filled_lines(head, each), _ROWS_TO_JUDGE)) for each in "\t;,| "}
    for separator, rows in tops.items():
        for (above, names), (_, cells) in pairwise(rows[: _MOST_HEADINGS + 2]):
            if roles := _named_roles(names, cells, value):
                return Layout(separator, roles, above + 1, has_header=True)
    readings = []
    for order in (each for each in _ORDERS if value in each or not _VALUES & {*each}):
        for separator, rows in tops.items():
            fitting = [row for row in rows if _fits([*filter(None, row[1])], order)]
            if fitting and fitting[0] in rows[: _MOST_HEADINGS + 1]:
                (above, cells), unused = fitting[0], iter(order)
                layout = Layout(separator, [cell and next(unused) for cell in cells], above)
                readings.append((len(fitting) * len(order), layout))
    return max(readings, key=lambda reading: reading[0])[1] if readings else None


def _filled_lines(head: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's place, and its cells in lower case."""
    for above, line in enumerate(StringIO(head)):
        if re.search(r"\w", line):
            with suppress(csv.Error):  # A title need not be quoted well.
                yield above, [cell.strip().lower() for cell in next(rows_of([line], separator))]


def _named_roles(names: list[str], cells: list[str], value: str) -> list[str] | None:
    """Return the columns that a row names, if it is the header of the `cells` under it."""
    roles = [_ROLES.get(name, "") for name in names]
    # In some keys, `channel` says how a segment was recorded.
    for at, (name, cell) in enumerate(zip(names, cells, strict=False)):
        if name == "channel" and cell in SIDES and "side" not in roles:
            roles[at] = "side"
    others = [at for at, name in enumerate(names) if name and not roles[at]]
    if others and not _VALUES & {*roles}:
        if not _fits([cells[at] for at in others if at < len(cells)], [value]):
            return None
        roles[others[0]] = value
    is_clear = roles.count("claimed") == roles.count("tested") == 1 and roles.count(value) < 2
    return roles if is_clear else None


def _fits(cells: list[str], order: Sequence[str]) -> bool:
    if order[2:] == ("score",) and re.fullmatch(r"-?\d*[.,]\d+(e\S*)? .* \d+", " ".join(cells)):
        return False  # In `0.5 12 34`, the score comes first.
    return len(cells) == len(order) and all(
        map(re.fullmatch, map(_CELLS.__getitem__, order), cells)
    )
