"""Moves a model between stores as a single file, which is itself a store of one model."""

import tempfile
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.registry import Registry
from polyfuse.datasets.loading import AnyPath
from polyfuse.storage import chunks
from polyfuse.storage.database import Store
from polyfuse.storage.names import require_valid_name
from polyfuse.storage.parcels import adopt_parcel, read_parcel, write_parcel
from polyfuse.storage.queries import read_models
from polyfuse.workflows.outputs import require_spare_file


def export_model(
    name: str, file: AnyPath, *, force: bool = False, store: AnyPath | None = None
) -> str:
    """Write `NAME@2`, or the newest version of `NAME`, to a file. Returns the version.

    The file is readable by its owner alone. One that exists is replaced only with `force`.
    """
    database, target = Store(store), Path(file)
    require_spare_file(target, [database.path])
    _require_free(target, force)
    parcel = read_parcel(database, name, Registry())
    try:
        with tempfile.TemporaryDirectory(prefix=".polyfuse-", dir=target.parent) as folder:
            draft = Store(Path(folder, target.name))
            write_parcel(draft, parcel)
            _require_free(target, force)
            with database.reading_unchanged():
                draft.path.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {target}: {error.strerror}.") from None
    return str(parcel.ref)


def import_model(
    file: AnyPath,
    *,
    name: str | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
) -> str:
    """Add an exported model as the next version of its name, or of `name`. Returns the version.

    A model that needs a speaker encoder is given it with `encoder`, and remembers where it is.
    """
    if name is not None:
        require_valid_name(name)
    source, registry, database = _opened(Path(file)), Registry(encoder), Store(store)
    held = [f"{model.name}@{model.version}" for model in read_models(source)]
    if len(held) != 1:
        raise DataError(
            f"{file} holds {listing(held) or 'no model'}. Give a file from `polyfuse export`."
        )
    parcel = read_parcel(source, held[0], registry)
    database.require_writable()
    return str(adopt_parcel(database, parcel, name or parcel.ref.name, registry))


def _require_free(target: Path, force: bool) -> None:
    if target.exists() and not target.is_file():
        raise UsageError(f"{target} is not an ordinary file. Choose another name.")
    if (target.exists() or target.is_symlink()) and not force:
        raise UsageError(f"{target} exists. Choose another name, or replace it with --force.")


def _opened(file: Path) -> Store:
    if not file.is_file() or not file.stat().st_size:
        raise DataError(f"There is no model file {file}. Give one from `polyfuse export`.")
    if file.stat().st_size > (most := 2 * chunks.MOST_BYTES):
        raise DataError(f"{file} is over the limit of {most / 1e6:,.0f} MB. Check the path.")
    return Store(file, sealed=True)
