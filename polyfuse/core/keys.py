"""Hashes that decide whether stored work can be used again."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import msgspec


def key_of(*parts: object) -> str:
    """Hash JSON-like values."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def source_key(component: type) -> str:
    """Hash the source of every package that a class inherits code from.

    Whole packages, since a class's behaviour also lives in the helpers that it calls.
    """
    packages = {base.__module__.partition(".")[0] for base in component.__mro__}
    return key_of([_package_key(name) for name in sorted(packages - sys.stdlib_module_names)])


@cache
def _package_key(name: str) -> str:
    # Cached, since a process keeps running the code that it imported.
    module = sys.modules[name]
    files = [file for folder in getattr(module, "__path__", []) for file in _sources(folder)]
    digest = hashlib.sha256()
    for file in files or [Path(module.__file__ or "")]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _sources(folder: str) -> list[Path]:
    return sorted(file for file in Path(folder).rglob("*.py") if file.is_file())
