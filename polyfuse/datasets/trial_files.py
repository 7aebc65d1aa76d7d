"""Reads one trial list, key or score file, and names the row of any fault."""

import csv
import logging
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count, islice, repeat, zip_longest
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
_ROWS_AT_ONCE = 256  # Few enough not to set off the garbage collector.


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
        #: The cells, one on a line, in a text for each batch of rows: a list takes far more memory.
        self.texts: list[str] = []
        self._rows: list[Sequence[int]] = []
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
        meanings = {cell: TRUTHS.get(cell.lower()) for cell in dict.fromkeys(_lines(self.texts))}
        for cell in (cell for cell in meanings if meanings[cell] is None):
            at = [*_lines(self.texts)].index(cell)
            raise self._misfit(self._row(at), [self.trials[at], cell])
        return np.fromiter(map(meanings.get, _lines(self.texts)), bool)

    def scores(self) -> Floats:
        values = _numbers(self.texts, len(self.trials))
        if marks := _doubtful_marks("\n".join(self.texts), self.layout.separator):
            in_doubt = re.compile(f"(?={_GROUPED}).*[{marks}]")
            values[[bool(in_doubt.match(cell)) for cell in _lines(self.texts)]] = np.nan
        for at in np.flatnonzero(~(np.abs(values) < 1e30))[:1].tolist():
            cause = f"for {_quoted(self.trials[at])}, {why_no_number([*_lines(self.texts)][at])}"
            raise fault_at(self.file, self._row(at), cause)
        return values

    def distinct(self) -> dict[str, int]:
        """Return the place of each trial, as it is matched. None may come twice."""
        places: dict[str, int] = {}
        for at, trial in enumerate(_alike(self.trials)):
            if (first := places.setdefault(trial, at)) != at:
                cause = (
                    f"it repeats the trial {_quoted(trial)} of row {self._row(first)}. Keep one."
                )
                raise fault_at(self.file, self._row(at), cause)
        return places

    def scores_of(self, wanted: dict[str, int]) -> Floats:
        """Return the scores of another file's trials, in its order."""
        trials = _alike(self.trials)
        # Kaldi's recipes drop NIST's sides.
        if bool(_CHANNEL.search(trials[0])) != bool(_CHANNEL.search(next(iter(wanted)))):
            trials = self._without_sides(trials)
            wanted = {trial: at for at, trial in enumerate(self._without_sides(wanted))}
        if trials == [*wanted]:
            return self.scores()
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
        separator, _, above, _ = self.layout
        rows = rows_of(blocks, separator, above)
        for first in count(above + 1, _ROWS_AT_ONCE):
            batch: list[list[str]] = []  # It keeps the rows above one that cannot be read.
            try:
                batch.extend(islice(rows, _ROWS_AT_ONCE))
            except csv.Error:
                self._add(first, batch)  # A fault further up is named first.
                cause = "a quote is not closed at its cell's end."
                raise fault_at(self.file, first + len(batch), cause) from None
            if not batch:
                return
            self._add(first, batch)

    def _add(self, first: int, batch: list[list[str]]) -> None:
        """Take the trials in some rows a column at a time, which is faster than row by row."""
        numbers: Sequence[int] = range(first, first + len(batch))
        if not (columns := self._columns(batch)):
            is_filled = [*map(str.strip, map("".join, batch))]
            numbers, batch = array("i", compress(numbers, is_filled)), [*compress(batch, is_filled)]
            if not (columns := self._columns(batch)):
                at = next(at for at, cells in enumerate(batch) if not self._columns([cells]))
                raise self._misfit(numbers[at], batch[at])
        trials = map("\n".join, zip(columns["claimed"], columns["tested"], strict=True))
        if "side" in columns:
            trials = map(str.__add__, trials, map(self._channel, numbers, columns["side"]))
        self.trials.extend(trials)
        self._rows.append(numbers)
        if cells := columns.get(self.value):
            self.texts.append("\n".join(cells))

    def _row(self, at: int) -> int:
        return [*chain.from_iterable(self._rows)][at]

    def _columns(self, batch: list[list[str]]) -> dict[str, list[str]] | None:
        """Return each role's cells, unless a row has too few, too many, or one of several lines."""
        roles = self.layout.roles
        columns = [[*map(str.strip, each)] for _, *each in zip_longest(roles, *batch, fillvalue="")]
        named = {role: columns[roles.index(role)] for role in roles}
        needed = [named[role] for role in ("claimed", "tested", self.value) if role in named]
        is_whole = all(all(cells) and "\n" not in "".join(cells) for cells in needed)
        return named if is_whole and not any(map(any, columns[len(roles) :])) else None

    def _channel(self, row: int, side: str) -> str:
        if not (channel := SIDES.get(side.lower())):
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


def _lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(text.split("\n") for text in texts)


def _numbers(texts: list[str], size: int) -> Floats:
    """Return each line's number, and NaN from the first that is none."""
    # Python would read `1_2` as 12.
    plain = (text.replace("_", "?").replace(",", ".").replace("\u2212", "-") for text in texts)
    values = array("d")
    with suppress(ValueError):
        values.extend(map(float, _lines(plain)))
    return np.append(values, np.full(size - len(values), np.nan))


def _doubtful_marks(lines: str, separator: str) -> str:
    """Say in which of `1,250` and `1.250` the mark may be for thousands, as in any table."""

    def has(number: str) -> bool:
        return bool(re.search(f"^(?!{_GROUPED}){number}", lines, re.MULTILINE))

    if "," in lines and has(".*,"):
        return ".," if has(r".*\.") else "."
    may_group = separator == ";" or (separator == "\t" and has(r"-?[1-9][\de]*$"))
    return "," * ("," in lines) + "." * (may_group and not has(r".*\."))
