"""pandas DataFrames as tables, read as CSV text so that they mean what their files would."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from polyfuse.core.errors import UsageError, listing
from polyfuse.datasets.text import HeldText

#: Stands for the folder of tables that have none.
IN_MEMORY = Path("<DataFrames>")


def by_view(tables: Any, views: Collection[str]) -> Mapping[str, Any]:
    """Return tables by view name. A lone one will do where there is only one view."""
    if isinstance(tables, Mapping):
        return tables
    if len(views) != 1:
        names = listing(sorted(views)) or "those that it was trained on"
        raise UsageError(f"This model reads tables. Give a dict of DataFrames, by view: {names}.")
    return dict.fromkeys(views, tables)


def as_csv(view: str, frame: Any) -> HeldText:
    """Return a DataFrame or a Series as text. Its ids are its `id` column, or else its index."""
    if not (hasattr(frame, "to_csv") and hasattr(frame, "iloc")):
        raise UsageError(
            f"The view '{view}' is of type {type(frame).__name__}. Give a pandas DataFrame."
        )
    name = f"DataFrame '{view}'"
    if frame.ndim == 1:
        frame = frame.to_frame()
    if frame.columns.nlevels > 1:
        raise UsageError(f"{name} has several levels of column names. Give each column one name.")
    if any(map(_is_id, frame.columns)):
        return HeldText(name, frame.to_csv(index=False))
    ids = frame.index
    if ids.nlevels > 1:
        if not (levels := list(filter(_is_id, ids.names))):
            raise UsageError(f"{name} has an index of several levels. Name one of them 'id'.")
        ids = ids.get_level_values(levels[0])
    return HeldText(name, frame.set_axis(ids).to_csv(index_label="id"))


def _is_id(name: object) -> bool:
    return str(name).strip().lower() == "id"
