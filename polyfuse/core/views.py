"""The features that need no extractor: the tables of a folder, each a view of the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor


@dataclass(kw_only=True)
class TableView(Extractor):
    """One table's row, as a single frame.

    Args:
        table: The file's stem.
        columns: Its columns at training, which are matched by name ever after.
        labels: The table is one column of labels, and `columns` are the labels to look for.
    """

    table: str = ""
    columns: tuple[str, ...] = ()
    labels: bool = False

    input = "row"
    unnamed_settings = ("table", "columns")

    def extract(self, source: Mapping[str, Any]) -> Floats:
        return np.atleast_2d(source.get(self.table, ()))
