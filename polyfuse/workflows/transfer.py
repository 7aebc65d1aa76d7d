"""Moves a model between stores as a single file, which is itself a store of one model."""

import tempfile
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.outputs import require_spare_file
from polyfuse.storage.database import Store
from polyfuse.storage.export import adopt_export, open_export, read_export, write_export
from polyfuse.storage.names import require_valid_name


def export_model(
    name: str, file: AnyPath, *, force: bool = False, store: AnyPath | None = None
) -> str:
    """Write `NAME@2`, or the newest version of `NAME`, to a file. Returns the version.

    The file is readable by its owner alone. One that exists is replaced only with `force`.
    """
    database = Store(store)
    target = Path(file)
    require_spare_file(target, [database.path])
    _require_free(target, force)
    export = read_export(database, name)
    try:
        with tempfile.TemporaryDirectory(prefix=".polyfuse-", dir=target.parent) as folder:
            draft = Store(Path(folder, target.name))
            write_export(draft, export)
            _require_free(target, force)
            with database.reading_unchanged():
                draft.path.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {target}: {error.strerror}.") from None
    return str(export.ref)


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
    export = read_export(*open_export(Path(file)))
    database = Store(store)
    database.require_writable()
    return str(adopt_export(database, export, name or export.ref.name, encoder))


def _require_free(target: Path, force: bool) -> None:
    if target.exists() and not target.is_file():
        raise UsageError(f"{target} is not an ordinary file. Choose another name.")
    if (target.exists() or target.is_symlink()) and not force:
        raise UsageError(f"{target} exists. Choose another name, or replace it with --force.")
