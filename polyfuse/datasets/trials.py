"""Trial lists, keys and score files, matched trial by trial."""

import csv
import logging
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from pathlib import Path
from typing import TypeAlias

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.tables import shown, why_no_number
from polyfuse.datasets.text import fault_at, normal, read_blocks
from polyfuse.datasets.trial_layouts import TRUTHS, find_layout, rows_of

log = logging.getLogger(__name__)

#: Who is claimed, and the recording that is tested.
Trial: TypeAlias = tuple[str, str]

_FORMS = {
    "truth": "`SPEAKER PATH target|nontarget` or `1|0 PATH PATH`",
    "score": "`ENROLLED TEST SCORE`",
}
_GROUPED = r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True)
class TrialList:
    """Trials in the file's order and spelling, and whether each is a target, if the file says."""

    trials: list[Trial]
    values: Sequence[bool | None]
    #: True for VoxCeleb's layout, where the value comes first and both sides are recordings.
    value_first: bool


@dataclass(frozen=True)
class ScoredKey:
    """A key's trials: systems x trials of scores, and each trial's truth and claimed speaker."""

    scores: Floats
    is_target: Bools
    speakers: Ints


def read_trials(file: Path) -> TrialList:
    """Read a list of claims, which need not say which are true."""
    listed = _Listed(file, "truth", is_needed=False)
    values = listed.truths().tolist() if listed.cells[0] else [None] * len(listed.cells)
    is_first = next(filter(None, listed.layout.roles)) == "truth" and listed.cells[0].isdigit()
    return TrialList(_pairs(listed.trials), values, is_first)


def read_scored_key(file: Path, systems: Sequence[Path]) -> ScoredKey:
    """Read a key, and each system's scores of its trials."""
    key = _Listed(file, "truth")
    is_target, wanted = key.truths(), key.distinct()
    if min(is_target.sum(), (~is_target).sum()) < 2:
        raise DataError(f"{file} needs at least two target and two non-target trials. Add some.")
    scores = np.array([_Listed(system, "score").scores_of(wanted) for system in systems])
    return ScoredKey(scores, is_target, numbered([trial.partition("\n")[0] for trial in wanted]))


def read_scores(systems: Sequence[Path]) -> tuple[list[Trial], Floats]:
    """Return the trials that every system has scored, in the first's order, and their scores."""
    first = _Listed(systems[0], "score")
    wanted, scores = first.distinct(), [first.scores()]
    for other in (_Listed(system, "score") for system in systems[1:]):
        scores.append(other.scores_of(wanted))
        if len(other.trials) > len(wanted):
            first.scores_of(other.distinct())  # Fails, and names those that the first lacks.
    return _pairs(normal(first.trials)), np.array(scores)


def write_scores(file: Path, trials: Sequence[Trial], scores: Iterable[float]) -> None:
    """Write a Kaldi score file. If names have blanks, tabs separate them."""
    gap = "\t" if re.search(r"\s", "".join(chain.from_iterable(trials))) else " "
    rows = ((*trial, f"{score:.6f}") for trial, score in zip(trials, scores, strict=True))
    try:
        with file.open("w", encoding="utf-8") as text:
            csv.writer(text, delimiter=gap, lineterminator="\n").writerows(rows)
    except OSError as error:
        raise DataError(f"Cannot write {file}: {error.strerror}.") from None


def numbered(names: Sequence[str]) -> Ints:
    """Return each name's place in order of name."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.fromiter(map(places.get, names), np.int64)


class _Listed:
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
        spare = len(wanted)  # The place for those that are not wanted.
        places = np.fromiter(map(wanted.get, _alike(self.trials), repeat(spare)), np.int64)
        scores = np.full(spare + 1, np.nan)
        scores[places] = self.scores()
        lacks = np.isnan(scores[:spare])
        if len(places) > spare or lacks.any():
            self.distinct()
        if lacks.any():
            lacking = listing(map(_quoted, compress(wanted, lacks)), most=3)
            raise DataError(f"{self.file} lacks trials: {lacking}. Score them too.")
        return scores[:spare]

    def _read(self, blocks: Iterable[str]) -> None:
        separator, roles, row, _ = self.layout
        width = len(roles)
        # A column that the file lacks is read from an empty cell past its end.
        claimed, tested, value = ([*roles, r].index(r) for r in ("claimed", "tested", self.value))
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
                    self.trials.append(f"{a}\n{b}")
                    self.cells.append(cell)
                    self.rows.append(row)
                elif "".join(cells).strip():
                    raise self._misfit(row, cells)
        except csv.Error:
            raise fault_at(self.file, row + 1, "a quote is not closed at its cell's end.") from None

    def _check_headings(self, lines: list[str]) -> None:
        """Refuse a row above the first trial that is a damaged one, as a speaker's name shows."""
        for row, line in enumerate(lines, start=1):
            if names := tuple(f"{word}\n" for word in re.findall(r'[^\s,;|"]+', line)[:2]):
                if any(trial.startswith(names) for trial in self.trials):
                    raise self._misfit(row, [line])
                log.warning("%s: took %s for a heading.", self.file, shown(line))

    def _misfit(self, row: int, cells: list[str]) -> DataError:
        text = _quoted(" ".join(filter(None, cells)))
        return fault_at(self.file, row, f"cannot read {text}. Write {_FORMS[self.value]}.")


def _pairs(trials: list[str]) -> list[Trial]:
    return [trial.partition("\n")[::2] for trial in trials]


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
