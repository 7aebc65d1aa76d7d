"""DET curves: misses against false accepts, on normal-deviate axes."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from polyfuse.report.output import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")

TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])
_DASHES = ("-", "--", ":", "-.")


def det_figure(curves: Sequence[Any]) -> "Figure":
    """Overlay stored curves. A dot marks each one's equal error rate."""
    from matplotlib.figure import Figure  # Slow to import, and seldom needed.

    figure = Figure(figsize=(6, 6))
    axes = figure.subplots()
    ticks = deviates(TICKS / 100)
    axes.plot(ticks, ticks, color="0.8", linewidth=0.8)
    lines = []
    for at, curve in enumerate(curves):
        colour = f"C{at % 10}"
        width = 2.2 if curve.kind == "fusion" else 1.3
        lines += axes.plot(
            *deviates(densified(curve.points)), _DASHES[at // 10 % 4], c=colour, lw=width
        )
        axes.plot(*deviates([curve.eer / 100] * 2), "o", markersize=4, c=colour)
    for axis, name in ((axes.xaxis, "False accept"), (axes.yaxis, "Miss")):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in TICKS])
        axis.set_label_text(f"{name} rate (%)")
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], aspect="equal")
    axes.grid(color="0.92")
    legend = axes.legend(
        lines, _labels(curves), loc="upper left", bbox_to_anchor=(1.02, 1), fontsize=8
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def deviates(rates: Any) -> Any:
    """Return the places on these axes of rates from 0 to 1."""
    from scipy.special import ndtri  # Slow to import, and seldom needed.

    return ndtri(np.clip(rates, 1e-6, 1 - 1e-6))


def densified(points: list[list[float]]) -> Any:
    """Fill in the hull's straight edges, which these axes bend."""
    corners = np.array(points).T
    steps = np.linspace(0, corners.shape[1] - 1, 40 * corners.shape[1])
    return np.array([np.interp(steps, np.arange(corners.shape[1]), row) for row in corners])


def _labels(curves: Sequence[Any]) -> list[str]:
    names = [curve.system for curve in curves]
    if len({name.partition(":")[2] for name in names}) == 1:  # One feature throughout.
        names = [name.partition(":")[0] for name in names]
    return [
        fill(f"{plain(name)}, {curve.normalisation}: EER {curve.eer:.1f}%", 70)
        for name, curve in zip(names, curves, strict=True)
    ]
