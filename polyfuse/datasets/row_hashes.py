"""Hashes of a table's rows. Stores hold them, so what goes into them must not change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b, sha256
from itertools import chain, repeat
from struct import iter_unpack

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.datasets.views import View, loosely

#: In a row's `content`, a view that it lacks.
ABSENT = "-"


def digests(ids: Sequence[str], names: object, views: Iterable[Floats]) -> list[str]:
    """Hash each row whole: the `names` of views and columns, its cells in each, and its id."""
    salt = sha256(repr(names).encode()).digest()
    rows = map(b"".join, zip(repeat(salt), *map(_as_bytes, views), map(str.encode, ids)))
    return [sha256(row).hexdigest()[:32] for row in rows]


def contents(
    views: Mapping[str, View], columns: Mapping[str, Sequence[str]], places: Iterable[Ints]
) -> list[str]:
    """Return each row's `content`, given its place in each view or -1. `shared_rows` reads it."""
    layouts, hashes = [], []
    for (stem, view), own_places in zip(views.items(), places, strict=True):
        names, own = _view_hashes(view, columns.get(stem, ()))
        layouts.append(sha256(f"{stem} {names}".encode()).hexdigest()[:8])
        hashes.append(np.array([*own, ABSENT], dtype=object)[own_places].tolist())
    return list(map(" ".join, zip(repeat(",".join(layouts)), *hashes)))


def _view_hashes(view: View, columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return what names some columns, and a hash of each row's values in them.

    Neither depends on the columns' order, or on how a number is spelt. If the view lacks any
    of the columns, or none is given, its features stand in.
    """
    if not columns or not {*map(loosely, columns)} <= {*map(loosely, view.columns)}:
        columns = view.features
    columns = sorted(columns, key=loosely)
    rows: Iterable[bytes]
    if view.is_text():
        rows = map(str.encode, view.labels())
    else:
        cells = np.asarray(view.cells_of(columns) + 0, "<f4")  # -0 becomes 0.
        cells[np.isnan(cells)] = np.nan  # There are many NaNs.
        rows = _as_bytes(cells)
    # One column is read as labels whatever its name.
    names = [] if len(columns) == 1 else [*map(loosely, columns)]
    return names, [blake2b(row, digest_size=8).hexdigest() for row in rows]


def _as_bytes(cells: Floats) -> Iterator[bytes]:
    """Yield each row's bytes, faster than numpy yields rows."""
    if not cells.size:
        return repeat(b"", len(cells))
    return chain.from_iterable(iter_unpack(f"{cells[0].nbytes}s", np.ascontiguousarray(cells).data))
