"""Trial lists and score files, in the layouts of Kaldi and VoxCeleb."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.tables import (
    NUMBER,
    TRIMMED,
    Reader,
    blanked,
    literal,
    read_numbers,
    shown,
    top_rows,
    why_no_number,
)
from polyfuse.datasets.text import fault_at, read_blocks

log = logging.getLogger(__name__)

#: Who is claimed, and the recording that is tested, as the file spells them.
Trial: TypeAlias = tuple[str, str]

_IS_TARGET = "lower(cell) in ('target', 'tgt', '1')"
_IS_WORD = "lower(cell) in ('target', 'tgt', 'nontarget', 'non-target', 'imp')"
# A score that is not finite still makes its line a trial, to be refused and not passed over.
_IS_SCORE = f"not isinf({NUMBER}) or try_cast(cell as double) is not null or cell like '#%'"
# In `0.5 12 34`, the score comes first.
_ENDS_IN_ID = "f[3] similar to '[0-9]+' and f[1] similar to '-?[0-9]*[.,][0-9]+(e.*)?'"
# What trials are matched by, however a system spells paths. No field has a tab in it.
_TRIAL = r"nfc_normalize(replace(a || chr(9) || b, '\', '/'))"
_WORDS = "string_split(replace(replace(c0, chr(9), ' '), chr(160), ' '), ' ')"
_FILLED = "list_filter({}, lambda c: c != '')"
_SPARE_CELLS = 2
_MOST_HEADINGS = 5
# What a header may call the two sides of a trial and its value, NIST's names among them.
_COLUMNS = (
    {"speaker", "enrolled", "enrol", "enroll", "model", "modelid"},
    {"path", "test", "sample", "utterance", "segment", "segmentid"},
    {"score", "llr", "target", "targettype", "truth", "label"},
)


@dataclass(frozen=True)
class _Layout:
    """Where a row has its value, if it has one, and SQL for whether `cell` is such a value."""

    fields: int
    value_at: int | None = None
    is_value: str = "true"

    def select(self, source: str) -> str:
        """Return SQL that names the fields in the list `f` of each row."""
        a, b = (at for at in range(1, self.fields + 1) if at != self.value_at)
        cell = f"f[{self.value_at}]" if self.value_at else "''"
        return f"""
            select *, coalesce(len(f) = {self.fields} and ({self.is_value}), false) as fits
            from (select *, f[{a}] as a, f[{b}] as b, {cell} as cell from {source})
        """


@dataclass(frozen=True)
class _Fields:
    """How rows are cut up: at a separator or, as in Kaldi, at any blanks."""

    separator: str | None
    width: int
    #: The columns that a header names, counted from 1, in the order of a layout.
    places: tuple[int, ...] = ()

    def select(self, reader: Reader, blocks: Iterable[str], strict: bool = True) -> str:
        """Return SQL for each row's number, and its fields as the list `f`."""
        if self.separator is None:
            source = reader.lines(blocks)
            cells = _FILLED.format(_WORDS) if self.places else _WORDS
        else:
            width = self.width + _SPARE_CELLS
            source = reader.rows(blocks, self.separator, width, strict)
            cells = f"[{', '.join(TRIMMED.format(f'c{at}') for at in range(width))}]"
        if self.places:
            # Cells beyond the header's stay, so that their row does not fit.
            cells = f"list_select({cells}, {list(self.places)}) || {cells}[{self.width + 1}:]"
        return f"(select row_number() over () as row, {_FILLED.format(cells)} as f from {source})"


_VOXCELEB = _Layout(3, 1, "cell in ('0', '1')")
_KEYS = _Layout(3, 3, _IS_WORD), _Layout(3, 1, _IS_WORD), _VOXCELEB
_SCORES = _Layout(3, 3, f"({_IS_SCORE}) and not ({_ENDS_IN_ID})"), _Layout(3, 1, _IS_SCORE)
# `PATH target` is a trial that has lost a field, and no claim.
_CLAIMS = (_Layout(2, None, f"not {_IS_WORD.replace('cell', 'b')}"),)
_KEY_FORMS = "`SPEAKER PATH target|nontarget` or `1|0 PATH PATH`"


@dataclass(frozen=True)
class TrialList:
    """Trials in the file's order, and whether each is a target, if the file says."""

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
    """Read `speaker path [target|nontarget]`, or `1|0 path path`."""
    with Reader.open() as reader:
        listed = _Listed(reader, file, "listed", (*_KEYS, *_CLAIMS), _KEY_FORMS)
        a, b, is_target = listed.ask(f"select a, b, {_IS_TARGET} from listed")
    values = is_target.tolist() if listed.layout.value_at else [None] * len(a)
    return TrialList(list(zip(a, b, strict=True)), values, listed.layout is _VOXCELEB)


def read_scored_key(file: Path, systems: Sequence[Path]) -> ScoredKey:
    """Read a key, and each system's scores of its trials."""
    with Reader.open() as reader:
        key = _Listed(reader, file, "wanted", _KEYS, _KEY_FORMS)
        key.require_distinct()
        is_target, speakers = key.ask(f"""
            select {_IS_TARGET}, place from wanted join (
                select a, row_number() over (order by a) as place from wanted group by a
            ) using (a) order by row
        """)
        if min(is_target.sum(), (~is_target).sum()) < 2:
            raise DataError(
                f"{file} needs at least two target and two non-target trials. Add some."
            )
        scores = [_scores(reader, system).of("wanted", len(is_target)) for system in systems]
    return ScoredKey(np.array(scores), is_target, speakers)


def read_scores(systems: Sequence[Path]) -> tuple[list[Trial], Floats]:
    """Return the trials that every system has scored, in the first's order, and their scores."""
    with Reader.open() as reader:
        first = _scores(reader, systems[0], "wanted")
        scores = [first.numbers()]
        for system in systems[1:]:
            other = _scores(reader, system)
            scores.append(other.of("wanted", len(scores[0])))
            if other.count > first.count:
                raise first.lacks(other.name)
        a, b = first.ask("select a, b from wanted")
    return list(zip(a, b, strict=True)), np.array(scores)


def write_scores(file: Path, trials: Sequence[Trial], scores: Iterable[float]) -> None:
    """Write a Kaldi score file. If names have spaces, tabs separate them."""
    gap = "\t" if any(" " in a or " " in b for a, b in trials) else " "
    lines = (f"{a}{gap}{b}{gap}{s:.6f}\n" for (a, b), s in zip(trials, scores, strict=True))
    try:
        with file.open("w", encoding="utf-8") as text:
            text.writelines(lines)
    except OSError as error:
        raise DataError(f"Cannot write {file}: {error.strerror}.") from None


class _Listed:
    """A file of trials, as the DuckDB table `name`, with the columns row, a, b and cell."""

    def __init__(
        self, reader: Reader, file: Path, name: str, layouts: Sequence[_Layout], forms: str
    ) -> None:
        self.reader, self.file, self.name = reader, file, name
        blocks = read_blocks(file)
        head = next(blocks, "")
        header, under = _header(reader, file, head)
        head = blanked(head, under) + head[under:]
        self.layout, fields, top = self._first_trial(head, header, layouts, forms)
        self.separator = fields.separator
        body = chain([blanked(head, top) + head[top:]], blocks)
        rows = self.layout.select(fields.select(reader, body))
        [[self.count]] = self.ask(f"""
            create or replace table {name} as
            select row, a, b, cell, if(fits, null, array_to_string(f, ' ')) as misfit
            from ({rows}) where len(f) > 0
        """)
        misfits = self.ask(f"select row, misfit from {name} where misfit is not null limit 1")
        damaged = self._damaged_trials(head[:top], is_under_header=bool(header))
        for row, text in chain(damaged, zip(*misfits, strict=True)):
            raise fault_at(file, row, f"cannot read {shown(text)}. Write {forms}.")

    def ask(self, query: str) -> list[Any]:
        return self.reader.columns(self.file, query)

    def require_distinct(self) -> None:
        # Counting hashes is quick and lean, and nearly always settles it.
        [[distinct]] = self.ask(f"select count(distinct md5_number({_TRIAL})) from {self.name}")
        if distinct == self.count:
            return
        twice = self.ask(f"""
            select max(row) as last, min(row), min(a || ' ' || b) from {self.name}
            group by {_TRIAL} having count(*) > 1 order by last limit 1
        """)
        for row, first, trial in zip(*twice, strict=True):
            cause = f"it repeats the trial {shown(trial)} of row {first}. Keep one."
            raise fault_at(self.file, row, cause)

    def numbers(self) -> Floats:
        values = read_numbers(self.reader, self.file, self.name, self.separator)
        for at in np.flatnonzero(~(np.abs(values) < 1e30))[:1]:
            [row], [trial], [cell] = self.ask(
                f"select row, a || ' ' || b, cell from {self.name} limit 1 offset {at}"
            )
            raise fault_at(self.file, row, f"for {shown(trial)}, {why_no_number(cell)}")
        return values

    def of(self, wanted: str, count: int) -> Floats:
        """Return the scores of the `count` trials in another table, in its order."""
        ours, theirs = self.ask(f"""
            select ours.place, theirs.place
            from (select rowid as place, {_TRIAL} as trial from {self.name}) as ours
            join (select rowid as place, {_TRIAL} as trial from {wanted}) as theirs using (trial)
        """)
        if len(ours) < count:
            raise self.lacks(wanted)
        scores = np.empty(count)
        scores[theirs] = self.numbers()[ours]
        return scores

    def lacks(self, wanted: str) -> DataError:
        [trials] = self.ask(f"""
            select a || ' ' || b from {wanted}
            where {_TRIAL} not in (select {_TRIAL} from {self.name}) order by row
        """)
        return DataError(
            f"{self.file} lacks trials: {listing(map(shown, trials), most=3)}. Score them too."
        )

    def _damaged_trials(self, headings: str, is_under_header: bool) -> Iterator[tuple[int, str]]:
        """Yield the rows above the first trial that are no headings, as a speaker's name shows."""
        for row, text in enumerate(headings.split("\n"), start=1):
            if words := re.findall(r'[^\s,;|"]+', text)[:2]:
                names = ", ".join(map(literal, words))
                known = f"select 1 from {self.name} where a in ({names}) limit 1"
                if is_under_header or self.ask(known)[0].size:
                    yield row, text
                log.warning("%s: took %s for a heading.", self.file, shown(text))

    def _first_trial(
        self, head: str, header: _Fields | None, layouts: Sequence[_Layout], forms: str
    ) -> tuple[_Layout, _Fields, int]:
        """Return the first trial's layout, fields and place. Rows above it are headings."""
        # Only a list with no third field is read as two, which a title could pass for.
        for count in sorted({layout.fields for layout in layouts}, reverse=True):
            for row in top_rows(head, _MOST_HEADINGS):
                text = row[1].partition("\n")[0]
                separator, cells = self.reader.split(self.file, text)
                is_separated = sum(map(bool, cells)) >= count
                fields = header or _Fields(separator if is_separated else None, count)
                source = fields.select(self.reader, [text + "\n"], strict=False)
                for layout in (each for each in layouts if each.fields == count):
                    if self.ask(f"select bool_or(fits) from ({layout.select(source)})")[0][0]:
                        return layout, fields, row.start()
        raise DataError(f"{self.file} does not start with trials. Write one a line, as {forms}.")


def _header(reader: Reader, file: Path, head: str) -> tuple[_Fields | None, int]:
    """Return the fields that a header names, if there is one, and where it ends."""
    for row in top_rows(head, _MOST_HEADINGS):
        words = re.findall(r"\w+", text := row[1].lower())
        if not all(known.intersection(words) for known in _COLUMNS[:2]):
            continue
        separator, cells = reader.split(file, text)
        names = cells if len(cells) > 1 else text.split()
        a, b, value = ([at + 1 for at, n in enumerate(names) if n in known] for known in _COLUMNS)
        others = [at + 1 for at, name in enumerate(names) if name and at + 1 not in a + b]
        value = others if len(others) == 1 else value
        if len(a) == len(b) == 1 and len(value) < 2 and (value or not others):
            places = value + a + b if value and value < min(a, b) else a + b + value
            return _Fields(separator if len(cells) > 1 else None, len(names), (*places,)), row.end(
                1
            )
    return None, 0


def _scores(reader: Reader, file: Path, name: str = "scored") -> _Listed:
    """Read `enrolled test score`, or `score enrolled test`."""
    scores = _Listed(reader, file, name, _SCORES, "`ENROLLED TEST SCORE`")
    scores.require_distinct()
    return scores
