"""Folders of tables: `labels.csv`, and one file for each view, joined by id."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from polyfuse.core.arrays import Bools, Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.views import TableView
from polyfuse.datasets import row_hashes
from polyfuse.datasets.data_frames import IN_MEMORY, as_csv
from polyfuse.datasets.folders import visible
from polyfuse.datasets.labels import require_spelt_as_classes
from polyfuse.datasets.manifests import SPLITS
from polyfuse.datasets.samples import Sample, as_text
from polyfuse.datasets.tables import Reader, shown
from polyfuse.datasets.text import SAVE_AS_CSV, WORKBOOK_SUFFIXES, TextFile, fault_at, normal
from polyfuse.datasets.views import View, checked_ids, require_distinct

log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".npy")
# Files that were likely meant as views, in forms that are not read.
_UNREAD_SUFFIXES = (
    ".arff",
    ".arrow",
    ".feather",
    ".gz",
    ".h5",
    ".jsonl",
    ".mat",
    ".npz",
    ".pkl",
    ".txt",
)
_NO_VIEWS = ("classes", "licence", "license", "readme")


def table_files(folder: Path, suffixes: Sequence[str] = TABLE_SUFFIXES) -> dict[str, Path]:
    """Return a folder's tables by stem. `~$` starts the name of a spreadsheet's lock file."""
    files = [f for f in visible(folder) if f.suffix.lower() in suffixes and f.name[:2] != "~$"]
    stems = [_stem(file.stem) for file in files]
    if suffixes == TABLE_SUFFIXES:
        require_distinct(folder, "table", stems)
    return dict(zip(stems, files, strict=True))


class TableFolder:
    """Its rows are those of `labels`, and then any other ids in the views."""

    def __init__(
        self, tables: Path | Mapping[str, Any], wanted: Collection[str] | None = None
    ) -> None:
        """Read a folder, or pandas DataFrames by view name. Views not `wanted` are passed over."""
        files: dict[str, TextFile]
        if isinstance(tables, Path):
            self.folder = tables
            files = dict(table_files(tables))
            for stem, file in table_files(tables, (*WORKBOOK_SUFFIXES, *_UNREAD_SUFFIXES)).items():
                if stem not in files and _is_wanted(stem, wanted):
                    _report_unread(file)
        else:
            self.folder = IN_MEMORY
            stems = [_stem(str(name)) for name in tables]
            require_distinct(self.folder, "table", stems)
            frames = zip(stems, tables.values(), strict=True)
            files = {s: as_csv(s, frame) for s, frame in frames if _is_wanted(s, wanted)}
        self._labels_file = files.pop("labels", None)
        with Reader.open() as reader:
            self.views = {
                s: View.read(f, reader) for s, f in files.items() if _is_wanted(s, wanted)
            }
            self._label_columns, self._label_rows = _read_labels(self._labels_file, reader)
        if not self.views:
            needed = listing(sorted(wanted)) if wanted else "features"
            raise DataError(f"{self.folder} has no tables of {needed}. Add one for each view.")
        self._values: dict[tuple[object, ...], Floats] = {}
        self._view_places: dict[TextFile, Ints] = {}
        self._contents: dict[str, list[str]] = {}
        self._reported: set[str] = set()
        #: For each view, the columns by which its rows are compared with others.
        self.compared = {stem: view.features for stem, view in self.views.items()}

    def read_by(self, features: Iterable[Extractor]) -> None:
        """Report the views that no feature reads, and compare rows by the columns that one does."""
        features = list(features)
        read = {each.table: each for each in features if isinstance(each, TableView)}
        self.compared |= {name: each.columns for name, each in read.items() if not each.labels}
        reads_all_numbers = not all(isinstance(each, TableView) for each in features)
        for name, view in self.views.items():
            if name not in read and view.is_text():
                advice = f"If it holds predicted labels, train with 'scores(kind=label):{name}'."
                log.warning("Left out %s, which is one column of text. %s", view.file, advice)
            elif name not in read and not reads_all_numbers:
                log.warning("Left out %s, which no member reads.", view.file)

    def unlabelled(self) -> list[Sample]:
        """Return the rows to identify: all, or the test rows where there are splits."""
        splits = self._splits()
        wanted = [at for at, split in enumerate(splits) if split in ("", "test", "strangers")]
        self._report_gaps(np.array(wanted, dtype=np.int64))
        return [Sample(self.folder, id=self.ids[at], table=self, row=at) for at in wanted]

    def samples(self) -> list[Sample]:
        """Return the labelled rows that some view has, each hashed with its id and its content."""
        count = len(self._label_columns["id"])
        labels, splits = self._column("label")[:count], self._splits()
        if "" in labels:
            at = labels.index("")
            raise self._fault(at, f"id {self.ids[at]} has no label. Give one in a 'label' column.")
        groups = self._column("group" if "group" in self._label_columns else "session")
        is_joined = self._joined_rows(count)
        digests = self._digests()
        contents = self.contents(self.compared)
        return [
            Sample(
                self.folder,
                labels[at],
                groups[at],
                split=splits[at],
                digest=digests[at],
                content=contents[at],
                id=self.ids[at],
                table=self,
                row=at,
            )
            for at in np.flatnonzero(is_joined).tolist()
        ]

    def _joined_rows(self, count: int) -> Bools:
        """Say which of the labelled rows some view has, and report the rows that go unused."""
        is_joined = np.any([self._has(view)[:count] for view in self.views.values()], axis=0)
        lost = [self.ids[at] for at in np.flatnonzero(~is_joined)]
        cause = f"{len(lost):,} of the {count:,} ids in {self._labels_file} are in no view"
        if 2 * len(lost) > count:
            raise DataError(
                f"{cause}: {listing(lost, most=3)}. Make the ids agree, or remove those rows."
            )
        for view in self.views.values():
            self._require_joined(view, count)
        if lost:
            log.warning("Left out, since %s: %s.", cause, listing(lost, most=3))
        if spare := self.ids[count:]:
            cause = f"{len(spare):,} ids in the views are not in {self._labels_file}"
            log.warning("Left out, since %s: %s.", cause, listing(spare, most=3))
        self._report_gaps(np.flatnonzero(is_joined))
        return np.asarray(is_joined)

    def _require_joined(self, view: View, count: int) -> None:
        """Refuse a view if most of its ids have no label, while most labels have no row in it."""
        is_in = self._places(view) >= 0
        if 2 * is_in[:count].sum() < min(count, len(view.cells)):
            lacking = self.ids[int(is_in.argmin())]
            spare = self.ids[count + int(is_in[count:].argmax())]
            raise DataError(
                f"{view.file} shares only {is_in[:count].sum():,} ids with {self._labels_file}: it "
                f"has {spare}, and lacks {lacking}. Make the ids agree, or remove its other rows."
            )

    def _report_gaps(self, rows: Ints) -> None:
        for view in self.views.values():
            if lacking := [self.ids[at] for at in rows[~self._has(view)[rows]]]:
                cause = f"{view.file} has nothing for {len(lacking):,} of {len(rows):,} rows"
                log.warning(
                    "%s, which are left to any other views: %s.", cause, listing(lacking, most=3)
                )

    def _has(self, view: View) -> Bools:
        """Say for each id whether a view has anything for it."""
        places = self._places(view)
        return np.asarray((places >= 0) & view.filled[places])

    def _splits(self) -> list[str]:
        splits = [split.lower() for split in self._column("split")]
        if any(splits) and (odd := set(splits[: len(self._label_rows)]) - set(SPLITS)):
            at = min(map(splits.index, odd))
            raise self._fault(at, f"the split is {shown(splits[at])}. Use: {listing(SPLITS)}.")
        return splits

    def _fault(self, at: int, cause: str) -> DataError:
        assert self._labels_file
        return fault_at(self._labels_file, self._label_rows[at], cause)

    def columns_of(self, view: str, labels: bool) -> tuple[str, ...]:
        """Return the columns to train on. Read as labels, a view has one for each label in use."""
        chosen = self.views[view]
        if labels:
            require_spelt_as_classes(chosen.file, {*chosen.labels()}, {*self._column("label")})
            return self._labels_in_use(chosen)
        if chosen.ids is None or not chosen.features:  # An array's columns go by position.
            chosen.require_no_row_numbers()
        if chosen.row_numbers and view not in self._reported:
            self._reported.add(view)
            names = listing(chosen.row_numbers)
            log.warning("Left out of %s, as row numbers: %s.", chosen.file, names)
        return chosen.features

    def _labels_in_use(self, view: View) -> tuple[str, ...]:
        return tuple(sorted({*view.labels(), *self._column("label")} - {""}))

    def values(self, feature: TableView) -> Floats:
        """Return rows x the feature's columns; NaN for a row that lacks the view."""
        key = feature.table, feature.columns, feature.labels
        if key not in self._values:
            self._values[key] = self._joined(feature)
        return self._values[key]

    def _joined(self, feature: TableView) -> Floats:
        if (view := self.views.get(feature.table)) is None:
            return np.full((len(self.ids), len(feature.columns)), np.nan, dtype=np.float32)
        if feature.labels:
            labels = view.labels()
            if new := sorted(set(labels) - {"", *feature.columns}):
                raise DataError(f"{view.file} has labels that training never met: {listing(new)}.")
            said = np.array(labels)[:, None] == np.array(feature.columns)
            own = np.where(said.any(axis=1, keepdims=True), said, np.nan).astype(np.float32)
        else:
            own = view.numbers(feature.columns)
        return self._by_id(view, own)

    def _by_id(self, view: View, own: Floats) -> Floats:
        """Put a view's rows in the order of `ids`."""
        places = self._places(view)
        joined: Floats = own[places]
        joined[places < 0] = np.nan
        return joined

    @cached_property
    def ids(self) -> list[str]:
        named = [view.ids for view in self.views.values() if view.ids]
        if self._labels_file:
            named.insert(0, self._label_columns["id"])
        elif not named:
            return [str(row) for row in range(len(next(iter(self.views.values())).cells))]
        elif any(view.ids is None for view in self.views.values()):
            raise DataError(
                f"{self.folder} needs a labels.csv, whose ids are the .npy rows' order."
            )
        is_alike = all(ids == named[0] for ids in named[1:])
        return named[0] if is_alike else list(dict.fromkeys(chain.from_iterable(named)))

    def _column(self, name: str) -> list[str]:
        cells = self._label_columns.get(name, [])
        return cells + [""] * (len(self.ids) - len(cells))

    def _places(self, view: View) -> Ints:
        """Return each id's row in a view, or -1."""
        if view.file not in self._view_places:
            self._view_places[view.file] = self._find_places(view)
        return self._view_places[view.file]

    def _find_places(self, view: View) -> Ints:
        listed = self._label_columns.get("id", self.ids)
        if view.ids is None:
            if len(view.cells) != len(listed):
                raise DataError(f"{view.file} has {len(view.cells)} rows for {len(listed)} ids.")
            return np.append(np.arange(len(listed)), np.full(len(self.ids) - len(listed), -1))
        if view.ids == self.ids:
            return np.arange(len(self.ids))
        rows = dict(zip(view.ids, range(len(view.ids)), strict=True))
        places = np.fromiter(map(rows.get, self.ids, repeat(-1)), np.int64)
        if (places[: len(listed)] < 0).all():
            raise DataError(f"{view.file} has none of the ids, such as {self.ids[0]}. Check them.")
        lacking = {_as_retyped(self.ids[at]): self.ids[at] for at in np.flatnonzero(places < 0)}
        if lacking and (twin := next((n for n in view.ids if _as_retyped(n) in lacking), None)):
            other = lacking[_as_retyped(twin)]
            raise DataError(
                f"{view.file} has the id {twin}, and another file {other}. Make them agree."
            )
        return places

    def contents(self, columns: Mapping[str, Sequence[str]]) -> list[str]:
        """Return each row's `content`, as `shared_rows` reads it."""
        if (key := repr(columns)) not in self._contents:
            places = (np.where(self._has(v), self._places(v), -1) for v in self.views.values())
            self._contents[key] = row_hashes.contents(self.views, columns, places)
        return self._contents[key]

    def _digests(self) -> list[str]:
        """Hash each row whole. Stores hold these hashes, so what goes into them must not change."""
        names, parts = [], []
        for stem, view in self.views.items():
            is_text = (
                len(view.columns) == 1 and np.isinf(view.cells[~np.isnan(view.cells)][:1]).any()
            )
            columns = self._labels_in_use(view) if is_text else view.columns
            names.append((stem, columns))
            if is_text:
                parts.append(self.values(TableView(table=stem, columns=columns, labels=True)))
            else:  # Unchecked, since a column that no member reads may hold anything.
                parts.append(self._by_id(view, view.cells))
        return row_hashes.digests(self.ids, names, parts)

    def rows(self, samples: Sequence[Sample]) -> list[dict[str, Floats]]:
        """Return each sample's numeric views by name, for extractors that take a row."""
        numeric = {stem: view for stem, view in self.views.items() if not view.is_text()}
        values = {s: self.values(TableView(table=s, columns=v.columns)) for s, v in numeric.items()}
        return [
            {s: v[each.row] for s, v in values.items() if not np.isnan(v[each.row, 0])}
            for each in samples
        ]


def _report_unread(file: Path) -> None:
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        log.warning("Left out %s, which is a workbook. %s", file, SAVE_AS_CSV)
    elif file.stem.lower() not in _NO_VIEWS:
        log.warning("Left out %s. A view's name ends in one of: %s.", file, listing(TABLE_SUFFIXES))


def _read_labels(file: TextFile | None, reader: Reader) -> tuple[dict[str, list[str]], Ints]:
    """Return the columns of labels.csv by name, and the number of each row."""
    if file is None:
        return {}, np.arange(0)
    table = reader.table(file, "id")
    places = table.places(("id", "label", "group", "session", "split"))
    cells = np.array(table.texts(places.values()))
    filled = np.flatnonzero((cells != "").any(axis=0))
    columns = dict(zip(places, map(normal, cells[:, filled]), strict=True))
    columns["id"] = checked_ids(file, columns["id"], filled + 1)
    return columns, filled + 1


def _stem(name: str) -> str:
    """Return a table's name, less the characters that mean something in a pair."""
    if name.lower() == "labels":
        return "labels"
    return re.sub(r'[():"*|]', "_", normal([as_text(name)])[0]).strip()


def _is_wanted(stem: str, wanted: Collection[str] | None) -> bool:
    return wanted is None or stem in wanted or stem == "labels"


def _as_retyped(name: str) -> str:
    """Return an id as a spreadsheet or pandas might have saved it."""
    return name.lower().removesuffix(".0").lstrip("0")
