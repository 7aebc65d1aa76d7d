"""Finds the columns that number a table's rows. As features, they give away sorted classes."""

import re
from collections.abc import Sequence
from math import lgamma, log

import numpy as np

from polyfuse.core.arrays import Floats

# What pandas, R and polars call a row's number, also after several rounds of saving and reading.
_NAME = re.compile(r"index|level_[01]|unnamed: \d+(\.\d+)+|\.\.\.1|row_nr", re.IGNORECASE)
_CHANCE = 1e-6
_FIRST_ROWS = 16


def row_number_columns(names: Sequence[str], cells: Floats) -> tuple[str, ...]:
    """Return their names. A column with a fraction in it, like a refractive index, is not one."""
    # With a level_2, the levels are a series of features and not those of an index.
    is_series = "level_2" in names
    named = {
        at
        for at, name in enumerate(names)
        if _NAME.fullmatch(name) and not (is_series and name.startswith("level_"))
    }
    # The first rows rule out nearly every column, which spares reading them through.
    first = np.sort(cells[:_FIRST_ROWS], axis=0)
    likely = ((first == np.floor(first)) & np.isfinite(first)).all(axis=0)
    likely &= (first[1:] != first[:-1]).all(axis=0)
    found = {at for at in named if _are_whole(cells[:, at])}
    found |= {int(at) for at in np.flatnonzero(likely) if _counts_rows(cells[:, at])}
    return tuple(names[at] for at in sorted(found))


def _are_whole(column: Floats) -> bool:
    numbers = column[np.isfinite(column)]
    return bool((numbers == np.floor(numbers)).all())


def _counts_rows(column: Floats) -> bool:
    """Say whether whole numbers lie too close together to be all different by chance.

    This holds for row numbers that were shuffled or thinned out, and measurements tie long before.
    """
    count = len(column)
    if not (np.isfinite(column).all() and _are_whole(column)) or len(np.unique(column)) < count:
        return False
    span = float(column.max()) - float(column.min()) + 1
    if span > count**2:  # No tie is to be expected, and lgamma would lose the difference.
        return False
    return lgamma(span + 1) - lgamma(span - count + 1) - count * log(span) < log(_CHANCE)
