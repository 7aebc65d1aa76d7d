"""Trial lists, keys and score files, matched trial by trial."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from pathlib import Path
from typing import TypeAlias

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.errors import DataError
from polyfuse.datasets.text import normal, read_blocks
from polyfuse.datasets.trial_files import TrialFile, split_side
from polyfuse.datasets.trial_layouts import find_layout

#: Who is claimed, and the recording that is tested. One side of a call is `NAME#channel=2`.
Trial: TypeAlias = tuple[str, str]


@dataclass(frozen=True)
class TrialList:
    """Trials in the file's order and spelling, and whether each is a target, if the file says."""

    file: Path
    trials: list[Trial]
    values: Sequence[bool | None]
    #: True for VoxCeleb's `1|0 PATH PATH`, whose first name is always a recording's.
    value_first: bool


@dataclass(frozen=True)
class ScoredKey:
    """A key's trials: systems x trials of scores, and each trial's truth and claimed speaker."""

    scores: Floats
    is_target: Bools
    speakers: Ints


def read_trials(file: Path) -> TrialList:
    """Read a list of claims, which need not say which are true."""
    listed = TrialFile(file, "truth", is_needed=False)
    values = listed.truths().tolist() if listed.texts else [None] * len(listed.trials)
    is_first = next(filter(None, listed.layout.roles)) == "truth" and not listed.layout.has_header
    return TrialList(file, _pairs(listed.trials), values, is_first and listed.texts[0][0].isdigit())


def is_own_key(file: Path) -> bool:
    """Say whether a score file tells which trials are targets too, as WeSpeaker's do."""
    layout = find_layout(next(read_blocks(file), ""), "score")
    return layout is not None and "truth" in layout.roles


def read_scored_key(file: Path, systems: Sequence[Path]) -> ScoredKey:
    """Read a key, and each system's scores of its trials."""
    key = TrialFile(file, "truth")
    is_target, wanted = key.truths(), key.distinct()
    if min(is_target.sum(), (~is_target).sum()) < 2:
        raise DataError(f"{file} needs at least two target and two non-target trials. Add some.")
    scores = np.array([TrialFile(system, "score").scores_of(wanted) for system in systems])
    return ScoredKey(scores, is_target, _numbered([trial.partition("\n")[0] for trial in wanted]))


def read_scores(systems: Sequence[Path]) -> tuple[list[Trial], Floats]:
    """Return the trials that every system has scored, in the first's order, and their scores."""
    first = TrialFile(systems[0], "score")
    wanted, scores = first.distinct(), [first.scores()]
    for other in (TrialFile(system, "score") for system in systems[1:]):
        scores.append(other.scores_of(wanted))
        if len(other.trials) > len(wanted):
            first.scores_of(other.distinct())  # Fails, and names those that the first lacks.
    return _pairs(normal(first.trials)), np.array(scores)


def write_scores(
    file: Path, trials: Sequence[Trial], scores: Iterable[float], by_side: bool = True
) -> None:
    """Write a Kaldi score file, or NIST's if every trial has a side and `by_side` allows it."""
    gap = "\t" if re.search(r"\s", "".join(chain.from_iterable(trials))) else " "
    rows: Iterable[Sequence[str]]
    rows = ((*trial, f"{score:.6f}") for trial, score in zip(trials, scores, strict=True))
    if by_side and trials and all(split_side(tested)[1] for _, tested in trials):
        gap = "\t"
        rows = chain([("modelid", "segmentid", "side", "LLR")], starmap(_nist_row, rows))
    try:
        with file.open("w", encoding="utf-8") as text:
            csv.writer(text, delimiter=gap, lineterminator="\n").writerows(rows)
    except OSError as error:
        raise DataError(f"Cannot write {file}: {error.strerror}.") from None


def _nist_row(claimed: str, tested: str, score: str) -> Sequence[str]:
    name, channel = split_side(tested)
    return claimed, name, "a" if channel == 1 else "b", score


def _numbered(names: Sequence[str]) -> Ints:
    """Return each name's place in order of name."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.fromiter(map(places.get, names), np.int64)


def _pairs(trials: list[str]) -> list[Trial]:
    return [trial.partition("\n")[::2] for trial in trials]
