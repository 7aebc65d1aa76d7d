"""Writes stored runs as one HTML file."""

import operator
import tempfile
from collections.abc import Sequence
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.outputs import require_spare_file
from polyfuse.report.html.page import is_report, render
from polyfuse.report.html.section import Section
from polyfuse.storage.database import Store
from polyfuse.storage.run_reader import RunReader, newest_run, runs_of_model

_MOST_RUNS = 50


def write_report(
    output: AnyPath = "report.html",
    *,
    runs: Sequence[int] | None = None,
    model: str | None = None,
    store: AnyPath | None = None,
) -> Path:
    """Write a self-contained page on some `runs` and those of `model`, or else on the newest run.

    Only its owner can read the file. It replaces an earlier report, and nothing else.
    """
    database = Store(store)
    path = Path(output)
    try:
        require_spare_file(path, [database.path])
        if path.exists() and not is_report(path):
            raise UsageError(f"{path} exists, and is not a report. Choose another --output.")
        _write_privately(path.resolve(), render(_sections(database, runs or (), model)))
    except OSError as error:
        raise DataError(
            f"Cannot write {path}: {error.strerror}. Choose another --output."
        ) from None
    return path


def _sections(store: Store, runs: Sequence[int], model: str | None) -> list[Section]:
    with store.reading() as connection:
        of_model = [] if model is None else runs_of_model(connection, model)
        numbers = dict.fromkeys([*map(operator.index, runs), *of_model] or [newest_run(connection)])
        if len(numbers) > _MOST_RUNS:
            raise UsageError(
                f"A report holds at most {_MOST_RUNS} runs, not {len(numbers)}. "
                "Choose some with --run, or one version with --model NAME@VERSION."
            )
        readers = [RunReader(connection, number) for number in numbers]
        return [Section(reader) for reader in readers]


def _write_privately(path: Path, page: str) -> None:
    """Put a whole new file in place, so that it never has an earlier one's permissions."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "report")
        draft.touch(mode=0o600)
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
