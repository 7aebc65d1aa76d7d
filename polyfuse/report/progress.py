"""Progress bars on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Show a bar while someone is watching a terminal; it vanishes when the work is done."""
    if total < 2 or not sys.stderr.isatty():
        return items
    from rich import console, progress  # Slow to import, and scripts never need it.

    terminal = console.Console(stderr=True)
    return progress.track(items, description, total=total, console=terminal, transient=True)
