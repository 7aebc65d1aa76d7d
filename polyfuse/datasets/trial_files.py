"""Reads one trial list, key or score file, and names the row of any fault."""

import csv
import logging
import re
from array import array
from collections.abc import Iterable
from itertools import chain, compress, repeat
from pathlib import Path

import numpy as np

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.tables import shown, why_no_number
from polyfuse.datasets.text import fault_at, normal, read_blocks
from polyfuse.datasets.trial_layouts import SIDES, TRUTHS, find_layout, rows_of

log = logging.getLogger(__name__)

_FORMS = {
    "truth": "`SPEAKER PATH target|nontarget` or `1|0 PATH PATH`",
    "score": "`ENROLLED TEST SCORE`",
}
_CHANNEL = re.compile(r"#channel=([12])$")
_GROUPED = r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}$"


def split_side(tested: str) -> tuple[str, int | None]:
    """Return a recording's name, and the channel that is tested if it is only one."""
    found = _CHANNEL.search(tested)
    return (tested[: found.start()], int(found[1])) if found else (tested, None)


class TrialFile:
    """A file's trials, with the cell of each that holds its `value`: `truth` or `score`."""

    def __init__(self, file: Path, value: str, is_needed: bool = True) -> None:
        self.file, self.value = file, value
        #: Each trial's two names on two lines, which takes half the memory of a tuple.
        self.trials: list[str] = []
        self.cells: list[str] = []
        self.rows = array("i")
        blocks = read_blocks(file)
        head = next(blocks, "")
        layout = find_layout(head, value)
        if not layout or (is_needed and value not in layout.roles):
            raise DataError(f"{file} does not start with trials. Write each as {_FORMS[value]}.")
        self.layout = layout
        self._read(chain([head], blocks))
        if not layout.has_header:
            self._check_headings(head.split("\n", layout.lines_above)[:-1])

    def truths(self) -> Bools:
        meanings = {cell: TRUTHS.get(cell.lower()) for cell in dict.fromkeys(self.cells)}
        for at in (self.cells.index(cell) for cell in meanings if meanings[cell] is None):
            raise self._misfit(self.rows[at], [self.trials[at], self.cells[at]])
        return np.fromiter(map(meanings.get, self.cells), bool)

    def scores(self) -> Floats:
        values = np.fromiter(map(_number, self.cells), float)
        if marks := _doubtful_marks("\n".join(self.cells), self.layout.separator):
            in_doubt = re.compile(f"(?={_GROUPED}).*[{marks}]")
            values[[bool(in_doubt.match(cell)) for cell in self.cells]] = np.nan
        for at in np.flatnonzero(~(np.abs(values) < 1e30)):
            cause = f"for {_quoted(self.trials[at])}, {why_no_number(self.cells[at])}"
            raise fault_at(self.file, self.rows[at], cause)
        return values

    def distinct(self) -> dict[str, int]:
        """Return the place of each trial, as it is matched. None may come twice."""
        places: dict[str, int] = {}
        for at, trial in enumerate(_alike(self.trials)):
            if (first := places.setdefault(trial, at)) != at:
                cause = (
                    f"it repeats the trial {_quoted(trial)} of row {self.rows[first]}. Keep one."
                )
                raise fault_at(self.file, self.rows[at], cause)
        return places

    def scores_of(self, wanted: dict[str, int]) -> Floats:
        """Return the scores of another file's trials, in its order."""
        trials = _alike(self.trials)
        # Kaldi's recipes drop NIST's sides.
        if bool(_CHANNEL.search(trials[0])) != bool(_CHANNEL.search(next(iter(wanted)))):
            trials = self._without_sides(trials)
            wanted = {trial: at for at, trial in enumerate(self._without_sides(wanted))}
        spare = len(wanted)  # The place for those that are not wanted.
        places = np.fromiter(map(wanted.get, trials, repeat(spare)), np.int64)
        scores = np.full(spare + 1, np.nan)
        scores[places] = self.scores()
        lacks = np.isnan(scores[:spare])
        if len(places) > spare or lacks.any():
            self.distinct()
        if lacks.any():
            lacking = listing(map(_quoted, compress(wanted, lacks)), most=3)
            raise DataError(f"{self.file} lacks trials: {lacking}. Score them too.")
        return scores[:spare]

    def _without_sides(self, trials: Iterable[str]) -> list[str]:
        sided: dict[str, str] = {}
        bare = []
        for trial in trials:
            bare.append(name := split_side(trial)[0])
            if sided.setdefault(name, trial) != trial:
                raise DataError(
                    f"Cannot match {self.file}: both sides of {_quoted(name)} are trials, and "
                    "not every file says which is which. Give each file a `side` column."
                )
        return bare

    def _read(self, blocks: Iterable[str]) -> None:
        separator, roles, row, _ = self.layout
        width = len(roles)
        # A column that the file lacks is read from an empty cell past its end.
        claimed, tested, side, value = (
            [*roles, role].index(role) for role in ("claimed", "tested", "side", self.value)
        )
        try:
            for cells in rows_of(blocks, separator, row):
                row += 1
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        raise self._misfit(row, cells)
                    cells.extend([""] * width)
                cells.append("")
                a, b, cell = cells[claimed].strip(), cells[tested].strip(), cells[value].strip()
                if a and b and (cell or value == width) and "\n" not in a and "\n" not in b:
                    part = self._channel(row, cells[side]) if side < width else ""
                    self.trials.append(f"{a}\n{b}{part}")
                    self.cells.append(cell)
                    self.rows.append(row)
                elif "".join(cells).strip():
                    raise self._misfit(row, cells)
        except csv.Error:
            raise fault_at(self.file, row + 1, "a quote is not closed at its cell's end.") from None

    def _channel(self, row: int, side: str) -> str:
        if not (channel := SIDES.get(side.strip().lower())):
            cause = f"{shown(side)} is no side. Write a for the left channel, or b for the right."
            raise fault_at(self.file, row, cause)
        return f"#channel={channel}"

    def _check_headings(self, lines: list[str]) -> None:
        """Refuse a row above the first trial that is a damaged one, as a name or a quote shows."""
        for row, line in enumerate(lines, start=1):
            if names := tuple(f"{word}\n" for word in re.findall(r'[^\s,;|"]+', line)[:2]):
                if line.count('"') % 2 or any(trial.startswith(names) for trial in self.trials):
                    raise self._misfit(row, [line])
                log.warning("%s: took %s for a heading.", self.file, shown(line))

    def _misfit(self, row: int, cells: list[str]) -> DataError:
        text = _quoted(" ".join(filter(None, cells)))
        return fault_at(self.file, row, f"cannot read {text}. Write {_FORMS[self.value]}.")


def _quoted(trial: str) -> str:
    return shown(trial.replace("\n", " "))


def _alike(trials: list[str]) -> list[str]:
    """Spell trials alike, however a system writes names and paths."""
    text = "".join(trials)
    is_plain = text.isascii() and "\\" not in text
    return trials if is_plain else normal(trial.replace("\\", "/") for trial in trials)


def _number(cell: str) -> float:
    try:
        # Python would read `1_2` as 12.
        return np.nan if "_" in cell else float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return np.nan


def _doubtful_marks(lines: str, separator: str) -> str:
    """Say in which of `1,250` and `1.250` the mark may be for thousands, as in any table."""

    def has(number: str) -> bool:
        return bool(re.search(f"^(?!{_GROUPED}){number}", lines, re.MULTILINE))

    if "," in lines and has(".*,"):
        return ".," if has(r".*\.") else "."
    may_group = separator == ";" or (separator == "\t" and has(r"-?[1-9][\de]*$"))
    return "," * ("," in lines) + "." * (may_group and not has(r".*\."))
