"""Reads tables with DuckDB, a whole column at a time."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.text import MOST_ROWS, TextFile, fault_at, normal, read_blocks, require_file

MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
_MOST_TITLES = 20

# Quoting and comments are fixed, since an apostrophe or a # in a name is neither.
_DIALECT = """header = false, quote = '"', escape = '"', comment = '', hive_partitioning = false"""
_SEPARATED = f"{_DIALECT}, auto_detect = false, null_padding = true, parallel = false"
# DuckDB drops the rest of a file after a quote that is never closed, unless another follows.
_BLANK_QUOTED_ROW = '"\u00a0"\n'
# Each line that is not blank, with those that a quoted cell takes it on to.
_ROW = re.compile(r'^(?=.*\w)(?=((?:"[^"]*+"|.)*+))', re.MULTILINE)
_GROUPED = r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*"
# To pass over `start (s)` or `session_id` in silence would change the result.
_NEAR_NAME = re.compile(r"([a-z]+)[ _.(-]+(?:id|time|m?s|secs?|seconds)\)?")
_NUMERIC_TYPE = re.compile(r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|BOOLEAN|DECIMAL\([\d,]+\)")

#: SQL for a cell's text, less the blanks around it. `trim` knows all of them but the tab.
TRIMMED = "coalesce(trim(replace({}, chr(9), ' ')), '')"
#: SQL for a cell's number: NaN if it is empty, and infinity if it is anything else.
#: DuckDB alone would read `1_2` as 12, and `+-1` as -1.
NUMBER = f"""coalesce(
    case when contains(cell, '_') or (contains(cell, '+') and regexp_matches(cell, '[+][-\u2212]'))
        then 'inf'::double end,
    try_cast(cell as double),
    try_cast(replace(replace(trim(cell), ',', '.'), '\u2212', '-') as double),
    if(lower({TRIMMED.format("cell")}) in ('', 'na', 'n/a', 'null', 'none'), 'nan', 'inf')::double
)"""


class Reader:
    """A DuckDB connection, and a private folder for the copies that it reads.

    A copy is UTF-8 with one kind of line end, and has a row wherever a spreadsheet shows one.
    """

    def __init__(self, folder: Path) -> None:
        import duckdb  # Slow to import, and folders do not need it.

        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self._connection = duckdb.connect(
            config={**offline, "threads": 1, "temp_directory": str(folder / "spill")}
        )
        self._connection.execute("set enable_progress_bar = false")
        self._copies = (folder / str(number) for number in count())

    @classmethod
    @contextmanager
    def open(cls) -> Iterator["Reader"]:
        try:
            with TemporaryDirectory(prefix="polyfuse-") as folder:
                reader = cls(Path(folder))
                with reader._connection:
                    yield reader
        except OSError as error:
            raise DataError(
                f"Cannot copy a table to read it: {error.strerror}. "
                "Check its permissions, and that TMPDIR has room."
            ) from None

    def columns(self, file: TextFile, query: str) -> list[Any]:
        """Return the answer to a query about a file, as one array for each column."""
        import duckdb

        try:
            return list(self._connection.execute(query).fetchnumpy().values())
        except (duckdb.Error, UnicodeError) as error:
            raise _explained(file, str(error)) from None

    def split(self, file: TextFile, row: str) -> tuple[str, list[str]]:
        """Return the separator that DuckDB finds in one row, and the row's cells.

        Shown more rows, it is misled by titles, short rows and decimal commas.
        """
        if max(map(row.count, ",;\t|")) > MOST_COLUMNS:
            raise DataError(f"{file} has over {MOST_COLUMNS:,} columns. Keep fewer.")
        row += '"' * (row.count('"') % 2)
        options = f"{self._copy([row])}, {_DIALECT}, all_varchar = true, strict_mode = false"
        [separator], [width] = self.columns(
            file, f"select delimiter, len(columns) from sniff_csv({options})"
        )
        rows = self.rows([row + "\n"], separator, width, strict=False)
        query = f"select {TRIMMED.format('unnest([*columns(*)])')} from (from {rows} limit 1)"
        return separator, self.columns(file, query)[0].tolist()

    def rows(self, blocks: Iterable[str], separator: str, width: int, strict: bool = True) -> str:
        """Return SQL for the rows of some text, with the columns c0, c1 and so on."""
        copy = self._copy(chain(map(_with_blank_rows, blocks), [_BLANK_QUOTED_ROW]))
        names = ", ".join(f"c{at}: 'varchar'" for at in range(width))
        return (
            f"read_csv({copy}, {_SEPARATED}, delim = {literal(separator)}, "
            f"columns = {{{names}}}, strict_mode = {strict})"
        )

    def table(self, file: TextFile, key: str) -> "Table":
        """Open a table whose header is the first row that names the column `key`."""
        if isinstance(file, Path) and file.suffix.lower() == ".parquet":
            return self._parquet(file, key)
        blocks = read_blocks(file)
        head = next(blocks, "")
        for row in top_rows(head, _MOST_TITLES):
            separator, names = self.split(file, row[1]) if key in row[1].lower() else ("", [])
            if key in map(str.lower, names):
                width = max(at for at, name in enumerate(names) if name) + 1
                body = blanked(head, row.start()) + head[row.end(1) :]
                source = self.rows(chain([body], blocks), separator, width)
                return Table(self, file, source, tuple(normal(names[:width])), separator)
        raise _no_column(file, key)

    def _parquet(self, file: Path, key: str) -> "Table":
        require_file(file)
        # Copied too, since DuckDB takes a name with * or [ in it for a pattern.
        copy = literal(shutil.copyfile(file, next(self._copies)))
        source = f"read_parquet({copy}, hive_partitioning = false)"
        names, types, *_ = self.columns(file, f"describe from {source}")
        [[rows]] = self.columns(file, f"select num_rows from parquet_file_metadata({copy})")
        require_size(file, rows, len(names))
        names = tuple(normal(name.strip() for name in names))
        if key not in map(str.lower, names):
            raise _no_column(file, key)
        source += f" as renamed({', '.join(f'c{at}' for at in range(len(names)))})"
        numeric = frozenset(at for at, kind in enumerate(types) if _NUMERIC_TYPE.fullmatch(kind))
        return Table(self, file, source, names, numeric=numeric)

    def _copy(self, blocks: Iterable[str]) -> str:
        with (path := next(self._copies)).open("w", encoding="utf-8", newline="") as copy:
            copy.writelines(blocks)
        return literal(path)


@dataclass(frozen=True)
class Table:
    """Row n of the file is at n - 1. Any title, and the header, read as blank rows."""

    reader: Reader
    file: TextFile
    source: str
    names: tuple[str, ...]
    separator: str | None = None
    #: The columns that a Parquet file holds as numbers.
    numeric: frozenset[int] = frozenset()

    def places(self, wanted: Sequence[str]) -> dict[str, int]:
        """Return where those of some lower-case columns that the table has are."""
        lower = [name.lower() for name in self.names]
        found = {name: lower.index(name) for name in wanted if name in lower}
        if twice := [name for name in found if lower.count(name) > 1]:
            raise DataError(f"{self.file} has more than one column '{listing(twice)}'. Keep one.")
        for name in self.names:
            near = _NEAR_NAME.fullmatch(name.lower())
            if near and near[1] in wanted and near[1] not in found:
                raise DataError(
                    f"{self.file} has a column {shown(name)}. Name it '{near[1]}' if it is "
                    "that, and something unlike it if not."
                )
        return found

    def texts(self, places: Iterable[int]) -> list[Any]:
        """Return an array of text for each of some columns."""
        cells = ", ".join(TRIMMED.format(f"c{at}::varchar") + f" as t{at}" for at in places)
        columns = self.reader.columns(self.file, f"select {cells} from {self.source}")
        # Two stray quotes make one cell of all the rows between them.
        for column in (each for each in columns if "\n" in "".join(each)):
            row = next(at for at, cell in enumerate(column, start=1) if "\n" in cell)
            cause = "a cell runs over several lines. Remove the line break or stray quote."
            raise fault_at(self.file, row, cause)
        return columns

    def numbers(self, places: Sequence[int]) -> Floats:
        """Return rows x some columns, as `read_numbers` reads them."""
        is_typed = self.numeric.issuperset(places)
        cells = ", ".join(f"c{at}::{'double' if is_typed else 'varchar'}" for at in places)
        source = f"(select unnest([{cells}]) as cell from {self.source})"
        if is_typed:
            [values] = self.reader.columns(self.file, f"select coalesce(cell, 'nan') from {source}")
        else:
            values = read_numbers(self.reader, self.file, source, self.separator, len(places))
        return np.asarray(values).reshape(-1, len(places))


def read_numbers(
    reader: Reader, file: TextFile, source: str, separator: str | None, width: int = 1
) -> Floats:
    """Read the column `cell`. An empty cell is NaN, and one that is not clearly a number infinite.

    `1,250` is a decimal only among numbers like `0,5`, with none like `0.5`. Among numbers like
    `0,5`, `1.250` is as unclear. The cells are those of `width` columns, row by row.
    """
    values, commas = reader.columns(
        file, f"select {NUMBER}, coalesce(contains(cell, ','), false) from {source}"
    )
    commas = commas & np.isfinite(values)
    if commas.any() or (separator in (";", "\t") and not _has_fraction(values)):
        marks = f"contains(cell, '.'), regexp_full_match(cell, '{_GROUPED}')"
        points, grouped = (
            np.ma.filled(each, False) & np.isfinite(values)
            for each in reader.columns(file, f"select {marks} from {source}")
        )
        decimal_commas, decimal_points = ((each & ~grouped).any() for each in (commas, points))
        if decimal_commas:
            values[grouped & points] = np.inf
        elif not decimal_points:
            whole = np.isfinite(values) & (values != 0) & ~points & ~commas
            values[grouped & points & _may_be_thousands(separator, whole, width)] = np.inf
        if decimal_points or not decimal_commas:
            values[grouped & commas] = np.inf
    return np.asarray(values)


def _has_fraction(values: Floats) -> bool:
    """Say whether a number like 0.5 shows what a point means, which spares a second reading."""
    return bool(((values > -1) & (values < 1) & (values != 0)).any())


def _may_be_thousands(separator: str | None, whole: Bools, width: int) -> Bools:
    """Say in which cells `1.250` is in doubt, if no other number shows what a point means.

    Where a point marks thousands, spreadsheets separate by semicolons. Tabs are used everywhere,
    so there it takes a whole number such as `980` in the same column.
    """
    in_doubt = whole.reshape(-1, width).any(axis=0) & (separator == "\t") | (separator == ";")
    return np.tile(in_doubt, len(whole) // width)


def why_no_number(cell: str) -> str:
    """Give the cause and the remedy for a cell that `read_numbers` did not read as finite."""
    if re.fullmatch(_GROUPED, cell):
        return (
            f"'{cell}' may be thousands or decimals. Use no thousands marks, "
            f"and write a decimal as {cell.replace(',', '.')}0."
        )
    if not cell:
        return "the cell is empty. Fill it in."
    return f"{shown(cell)} is not a number, or not finite. Correct it."


def shown(text: str) -> str:
    """Quote a cell or a line for a message."""
    return repr(text if len(text) <= 80 else text[:80] + "...")


def require_size(file: TextFile, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS + 1 or int(rows) * columns > MOST_CELLS:
        raise DataError(
            f"{file} has {rows:,} rows of {columns:,} columns. Keep within {MOST_ROWS:,} rows, "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells."
        )


def top_rows(head: str, titles: int) -> Iterator[re.Match[str]]:
    """Yield the rows that may be a title or a header. Each one's text is group 1."""
    return islice(_ROW.finditer(head), titles + 1)


def blanked(head: str, end: int) -> str:
    """Return a blank line for each line before a place in some text."""
    return "\n" * head.count("\n", 0, end)


def _with_blank_rows(block: str) -> str:
    """Put a space on each empty line, which DuckDB would not count as a row."""
    return re.sub("\n(?=\n)", "\n ", f"\n{block}")[1:]


def literal(text: str | Path) -> str:
    """Quote text for SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def _no_column(file: TextFile, key: str) -> DataError:
    return DataError(
        f"{file} has no '{key}' column. Name the columns in a header row, "
        "and quote any name with a comma in it."
    )


def _explained(file: TextFile, message: str) -> DataError:
    """Put DuckDB's complaint in the user's terms."""
    row = re.search(r"CSV Error on Line: (\d+)", message)
    if row and "Expected Number of Columns" in message:
        cause = "it has more cells than the header. Quote text with separators."
        return fault_at(file, int(row[1]), cause)
    if row and "unterminated quote" in message:
        cause = 'a quote is not closed at the end of its cell. Inside quotes, write " as "".'
        return fault_at(file, int(row[1]), cause)
    cause = re.sub(r"""(['"])[^'"]*polyfuse-[^'"]*\1""", "it", message.partition("\n")[0])[:200]
    return DataError(f"Cannot read {file} as a table ({cause}). Check it, or save it again.")
