"""Writes a working plugin package for an author to start from."""

import keyword
import os
import re
import sys
from importlib import resources, util
from pathlib import Path
from string import Template

from polyfuse.core.errors import DataError, UsageError

# Where each template goes.
_PLACES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "hooks.py": "src/$module/__init__.py",
    "extractor.py": "src/$module/extractor.py",
    "classifier.py": "src/$module/classifier.py",
    "combiner.py": "src/$module/combiner.py",
    "test_contracts.py": "tests/test_contracts.py",
}


def new_plugin(folder: str | os.PathLike[str]) -> Path:
    """Write a package with an extractor, a classifier, a combiner and tests; return its folder.

    The folder must be new or empty. It names the package, and starts the name of each part.
    """
    folder = Path(folder)
    try:
        names = _names(folder.resolve().name)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} exists and is not an empty folder. Choose another name.")
        for template, place in _PLACES.items():
            text = (resources.files("polyfuse") / "templates" / f"{template}.in").read_text("utf-8")
            _create(folder / Template(place).substitute(names), Template(text).substitute(names))
    except OSError as error:
        raise DataError(f"Cannot write to {folder}: {error.strerror}.") from None
    return folder


def _names(given: str) -> dict[str, str]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", given):
        raise UsageError(
            f"'{given}' cannot name a package. Start with a letter, and use letters, digits and "
            "single hyphens, as in polyfuse-mine."
        )
    package = given.lower().replace("_", "-")
    module = package.replace("-", "_")
    if _is_taken(module):
        raise UsageError(f"Python already uses the name '{module}'. Choose another.")
    return {"package": package, "module": module, "prefix": package.removeprefix("polyfuse-")}


def _is_taken(module: str) -> bool:
    if keyword.iskeyword(module) or module in sys.stdlib_module_names:
        return True
    found = util.find_spec(module)
    return found is not None and found.origin is not None  # Any bare folder has a spec too.


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
