"""Trial lists and score files, in the layouts of Kaldi and VoxCeleb."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.tables import read_fields

log = logging.getLogger(__name__)

T = TypeVar("T")
#: Who is claimed, and the recording that is tested, as the file spells them.
Trial: TypeAlias = tuple[str, str]

_WORDS = {"target": True, "nontarget": False, "non-target": False, "tgt": True, "imp": False}
_DIGITS = {"1": True, "0": False}


@dataclass(frozen=True)
class TrialList(Generic[T]):
    """Trials in the file's order, with a value each."""

    file: Path
    trials: list[Trial]
    values: list[T]
    #: True for VoxCeleb's layout, where the value comes first and both sides are recordings.
    value_first: bool

    def by_trial(self) -> dict[Trial, T]:
        """Return the values by trial, refusing a trial that is there twice."""
        values = dict(zip(self.trials, self.values, strict=True))
        if len(values) < len(self.trials):
            twice = [trial for trial, count in Counter(self.trials).items() if count > 1]
            raise DataError(f"{self.file} repeats trials: {_named(twice)}. Keep one line for each.")
        return values

    def of(self, trials: Sequence[Trial]) -> list[T]:
        """Return the values of these trials, wherever they are in the file."""
        values = self.by_trial()
        try:
            return [values[trial] for trial in trials]
        except KeyError:
            missing = [trial for trial in trials if trial not in values]
            raise DataError(
                f"{self.file} lacks trials: {_named(missing)}. Score them too."
            ) from None


def read_trials(file: Path) -> TrialList[bool | None]:
    """Read `speaker path [target|nontarget]`, or `1|0 path path`."""
    lines = read_fields(file)
    if lines and all(len(line) == 2 for line in lines):
        return TrialList(file, [(a, b) for a, b in lines], [None] * len(lines), False)
    layouts = "`SPEAKER PATH target|nontarget` or `1|0 PATH PATH`"
    return _parsed(file, lines, lambda text: _WORDS.get(text.lower()), _DIGITS.get, layouts)


def read_key(file: Path) -> TrialList[bool | None]:
    """Read a trial list that says which trials are targets."""
    key = read_trials(file)
    if min(key.values.count(True), key.values.count(False)) < 2:
        raise DataError(f"{file} needs at least two target and two non-target trials. Add some.")
    return key


def read_scores(file: Path) -> TrialList[float]:
    """Read `enrolled test score`, or `score enrolled test`."""
    scores = _parsed(file, read_fields(file), _number, _number, "`ENROLLED TEST SCORE`")
    both = zip(scores.trials, scores.values, strict=True)
    if bad := [trial for trial, score in both if not abs(score) < 1e30]:
        raise DataError(f"{file} has scores that are not finite: {_named(bad)}. Score them again.")
    return scores


def write_scores(file: Path, trials: Sequence[Trial], scores: Iterable[float]) -> None:
    """Write a Kaldi score file. If names have spaces, tabs separate them."""
    gap = "\t" if any(" " in name for trial in trials for name in trial) else " "
    lines = (f"{a}{gap}{b}{gap}{s:.6f}\n" for (a, b), s in zip(trials, scores, strict=True))
    try:
        file.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise DataError(f"Cannot write {file}: {error.strerror}.") from None


def _parsed(
    file: Path,
    lines: list[Sequence[str]],
    last: Callable[[str], T | None],
    first: Callable[[str], T | None],
    layout: str,
) -> TrialList[T]:
    """Take the layout from the first line that has one. Up to two before it may be headings."""
    fits = [len(f) == 3 and (last(f[2]), first(f[0])) != (None, None) for f in lines[:3]]
    if not any(fits):
        raise DataError(f"{file} does not start with trials. Write one a line, as {layout}.")
    top = fits.index(True)
    for line in lines[:top]:
        log.warning("%s: took '%s' for a heading.", file, " ".join(line))
    value_first = last(lines[top][2]) is None
    read, at, trials, values = *((first, 0) if value_first else (last, 2)), [], []
    for number, line in enumerate(lines[top:], start=top + 1):
        if len(line) != 3 or (value := read(line[at])) is None:
            raise DataError(
                f"{file}, row {number}: cannot read '{' '.join(line)}'. Write {layout}."
            )
        trials.append((line[value_first], line[1 + value_first]))
        values.append(value)
    return TrialList(file, trials, values, value_first)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan if text.lower() in ("na", "n/a", "none", "null") else None


def _named(trials: Sequence[Trial]) -> str:
    return listing((f"'{a} {b}'" for a, b in trials), most=3)
