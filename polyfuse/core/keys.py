"""Hashes that decide whether stored work can be used again."""

import hashlib
import inspect
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

import msgspec

from polyfuse.core.files import open_regular


def key_of(*parts: object) -> str:
    """Hash JSON-like values."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def file_digest(path: Path) -> str:
    """Hash a file's bytes."""
    with open_regular(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_key(component: type) -> str:
    """Hash the files of every package that a class inherits code from.

    Whole packages, since a class's behaviour also lives in the helpers that it calls.
    """
    return key_of([package_key(name) for name in sorted(packages_of(component))])


def packages_of(component: type) -> set[str]:
    packages = {base.__module__.partition(".")[0] for base in component.__mro__}
    return packages - sys.stdlib_module_names


@cache
def package_key(name: str) -> str:
    # Cached, since a process keeps running the code that it imported.
    module = sys.modules[name]
    files = [file for folder in getattr(module, "__path__", []) for file in _files(folder)]
    return key_of([file_digest(file) for file in files or _with_neighbours(module)])


def _files(folder: str) -> list[Path]:
    found = (file for file in Path(folder).rglob("*") if "__pycache__" not in file.parts)
    return sorted(file for file in found if file.is_file())


def _with_neighbours(module: ModuleType) -> list[Path]:
    """Return a lone module's file, and those beside it that it imports from."""
    own = Path(module.__file__ or "")
    origins = (getattr(inspect.getmodule(v), "__file__", None) for v in vars(module).values())
    return sorted({own, *(Path(f) for f in origins if f and Path(f).parent == own.parent)})
