"""Draws DET curves."""

from collections.abc import Sequence
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError
from polyfuse.datasets.loading import AnyPath
from polyfuse.report.det import SUFFIXES, det_figure
from polyfuse.storage.database import Store
from polyfuse.storage.queries import Curve, read_curves


def require_drawable(file: AnyPath, has_curves: bool = True) -> None:
    """Fail before the work, and not after it."""
    if not has_curves:
        raise UsageError("This study has no curves to plot. Add --normalisation auto.")
    if Path(file).suffix.lower() not in SUFFIXES:
        raise UsageError(f"Cannot draw {file}. End its name with one of: {', '.join(SUFFIXES)}.")
    if not Path(file).parent.is_dir():
        raise DataError(f"The folder of {file} does not exist. Create it.")


def draw_run(
    store: Store, run: int, file: AnyPath, systems: Sequence[str] = (), normalisation: str = ""
) -> None:
    """Draw every system's curve, or only some systems' under one normalisation."""
    curves = read_curves(store, run, "test")
    if systems:
        curves = [curve for curve in curves if curve.system in systems]
        curves = [curve for curve in curves if curve.normalisation == normalisation] or curves
    draw_curves(curves, file, " The results are stored.")


def draw_curves(curves: Sequence[Curve], file: AnyPath, note: str = "") -> None:
    try:
        det_figure(curves).savefig(file, dpi=150, bbox_inches="tight")
    except OSError as error:
        raise DataError(f"Cannot write {file}: {error.strerror}.{note}") from None
