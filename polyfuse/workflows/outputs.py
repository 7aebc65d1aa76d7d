"""Guards the files that commands write."""

from collections.abc import Iterable
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError
from polyfuse.datasets.loading import AnyPath


def require_spare_file(file: AnyPath, inputs: Iterable[AnyPath | None]) -> None:
    """Refuse, before the work, an output that cannot be written or would replace an input."""
    path = Path(file)
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {file}. Name a file in a folder that exists.")
    if any(each is not None and path.resolve() == Path(each).resolve() for each in inputs):
        raise UsageError(f"Writing {file} would replace one of the inputs. Choose another name.")
