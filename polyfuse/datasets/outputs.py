"""Guards the files that commands write."""

from collections.abc import Iterable
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError
from polyfuse.datasets.folders import AUDIO_SUFFIXES
from polyfuse.datasets.loading import AnyPath


def require_spare_file(file: AnyPath, inputs: Iterable[AnyPath | None]) -> None:
    """Refuse, before the work, an output that cannot be written or would replace an input."""
    path = Path(file)
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {file}. Name a file in a folder that exists.")
    same = (each and Path(each).exists() and path.samefile(each) for each in inputs)
    if path.exists() and (path.suffix.lower() in AUDIO_SUFFIXES or any(same)):
        raise UsageError(
            f"Writing {file} would replace an input or a recording. Choose another name."
        )
