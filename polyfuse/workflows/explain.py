"""Says what each member adds, and whether systems really differ."""

import os

from polyfuse.core.errors import UsageError
from polyfuse.storage.database import Store
from polyfuse.storage.explanations import Explanation, read_explanation


def explain(
    name: str | None = None, *, run: int | None = None, store: str | os.PathLike[str] | None = None
) -> Explanation:
    """Return the findings of a `run`, of a model's newest one, or of the newest of all."""
    if name is not None and run is not None:
        raise UsageError("Give a model or --run, not both.")
    return read_explanation(Store(store), name, run)
