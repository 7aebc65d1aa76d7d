"""Text files, and the paths that are written in them."""

import json
import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PureWindowsPath
from typing import TextIO, TypeAlias

from polyfuse.core.errors import DataError

MOST_ROWS = 20_000_000
LONGEST_LINE = 1_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
SAVE_AS_CSV = "Save it as UTF-8 text, which Excel calls 'CSV UTF-8'."
# The three no-break spaces, and the three characters of no width that only steer line breaks.
_PLAIN_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u2060\ufeff")


@dataclass(frozen=True)
class HeldText:
    """Text in memory that stands in for a file, and what messages call it."""

    name: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.name


TextFile: TypeAlias = Path | HeldText


def fault_at(file: TextFile, row: int, cause: str) -> DataError:
    """Blame a row, counted as a spreadsheet counts them."""
    return DataError(f"{file}, row {row}: {cause}")


def normal(names: Iterable[str]) -> list[str]:
    """Spell alike the names that look alike: join accents, and make no-break spaces plain."""
    names = list(map(str, names))
    if "".join(names).isascii():
        return names
    return [name if name.isascii() else _plain(name) for name in names]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.translate(_PLAIN_SPACES)).strip()


def require_file(file: Path) -> None:
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        raise DataError(f"{file} is a workbook. {SAVE_AS_CSV}")
    if not os.path.isfile(file):  # noqa: PTH113 - Path raises on a name that is too long
        raise DataError(f"There is no file '{file}'. Check the path.")


def read_blocks(file: TextFile) -> Iterator[str]:
    """Yield a file's text in blocks of whole lines, each ended by a newline.

    Only the encodings of Unicode are read. Nothing tells one of Windows' code pages from
    another, and a wrong guess would change people's names.
    """
    try:
        with _opened(file) as text:
            above = 0
            while block := text.read(LONGEST_LINE):
                block = (block + text.readline(LONGEST_LINE)).removesuffix("\n") + "\n"
                _require_text(file, block, above)
                if (above := above + block.count("\n")) > MOST_ROWS:
                    raise DataError(f"{file} has over {MOST_ROWS:,} rows. Split it.")
                yield block
    except UnicodeError:
        raise DataError(f"{file} is damaged, or is not text. {SAVE_AS_CSV}") from None
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror}.") from None


def _opened(file: TextFile) -> TextIO:
    if isinstance(file, HeldText):
        return StringIO(file.text, newline=None)
    require_file(file)
    with file.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))  # UTF-8, 16 or 32, for any text.
    return file.open(encoding=encoding, errors="surrogateescape")


def _require_text(file: TextFile, block: str, above: int) -> None:
    def fault(at: int, cause: str) -> DataError:
        return DataError(f"{file}, line {above + block.count(chr(10), 0, at) + 1}: {cause}")

    if "\0" in block:
        raise DataError(f"{file} is not text. {SAVE_AS_CSV}")
    try:
        block.encode()
    except UnicodeEncodeError as error:
        cause = f"it is not UTF-8, so its accents could be misread. {SAVE_AS_CSV}"
        raise fault(error.start, cause) from None
    # Only a block's last line can be too long.
    if len(block) - (last := block.rfind("\n", 0, -1) + 1) > LONGEST_LINE:
        raise fault(last, f"it has {LONGEST_LINE:,} characters or more. Check the file.")


def written_path(folder: Path, text: str) -> Path:
    """Return the file meant by a path that may have been written on another system.

    Raises ValueError, saying why, if it cannot mean one here.
    """
    text = text.replace("\\", "/")
    if os.name != "nt" and text[1:2] in (":", "/") and PureWindowsPath(text).is_absolute():
        raise ValueError(
            f"'{text}' is an absolute Windows path, which means nothing on this system. "
            f"Write it relative to {folder.absolute()}."
        )
    if text.isascii():
        return folder / text
    for name in Path(text).parts:
        # macOS splits accents from their letters, and a path may have names from both systems.
        forms = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
        folder /= next((form for form in forms if os.path.lexists(folder / form)), name)
    return folder
