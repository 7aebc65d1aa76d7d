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
    """Hash JSON-like values. As a value of a dictionary, anything that has a `key` will do too.

    So `key_of(vars(thing))` covers every field of a thing, and any that is added later.
    """
    return hashlib.sha256(msgspec.json.encode([*map(_plain, parts)], order="sorted")).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return getattr(value, "key", value)


def file_digest(path: Path) -> str:
    """Hash a file's bytes."""
    with open_regular(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_key(component: type) -> str:
    """Hash the code of every package that a class inherits from."""
    return key_of({name: package_key(name, own) for name, own in packages_of(component).items()})


def packages_of(component: type) -> dict[str, bool]:
    """Name those packages, and say of each whether it is a plugin's own and not just a library."""
    packages: dict[str, bool] = {}
    for base in component.__mro__:
        if (name := _package(base)) not in sys.stdlib_module_names:
            is_own = base is component or "polyfuse" in map(_package, base.__mro__)
            packages[name] = packages.get(name, False) or is_own
    return packages


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


@cache
def package_key(name: str, is_own: bool = True) -> str:
    """Hash a whole package, since a class's behaviour also lives in the helpers that it calls.

    An installed library, which may be gigabytes, goes by its version.
    """
    # Cached, since a process keeps running the code that it imported.
    module = sys.modules[name]
    is_installed = "-packages" in (module.__file__ or "")  # site-packages, or dist-packages.
    if not is_own and is_installed and (version := getattr(module, "__version__", None)):
        return str(version)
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
