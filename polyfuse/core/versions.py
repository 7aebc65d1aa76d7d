"""The versions of the code that shapes a score, found without importing any of it."""

import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata

# These read the data, fit the parts or compute with them. The rest only store and show results.
_LIBRARIES = ("polyfuse", "numpy", "scipy", "scikit-learn", "av", "duckdb", "onnxruntime")

_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[(.*?)\])?")
_EXTRA = re.compile(r"""\bextra\s*==\s*["'](.*?)["']""")


def package_versions(plugins: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions behind a run that uses parts from the packages in `plugins`.

    Those come with all that they require, however indirectly. What is not installed is left out.
    """
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, *sorted(_with_requirements(plugins))):
        if found := _installed(name):
            versions[found["Name"]] = found["Version"]
    # FFmpeg is no package, and only PyAV can tell which one it was built with.
    if ffmpeg := getattr(sys.modules.get("av"), "ffmpeg_version_info", None):
        versions["ffmpeg"] = ffmpeg
    return versions


def _with_requirements(packages: Iterable[str]) -> set[str]:
    """Follow each package's requirements, and those of the extras that are asked of it."""
    waiting = {(_normal(name), "") for name in packages}
    seen: set[tuple[str, str]] = set()
    while waiting := waiting - seen:
        name, extra = wanted = waiting.pop()
        seen.add(wanted)
        if name == "polyfuse" or not (found := _installed(name)):
            continue
        for line in found.get_all("Requires-Dist") or ():
            needed_by = set(map(_normal, _EXTRA.findall(line))) or {""}
            if extra in needed_by and (match := _REQUIREMENT.match(line)):
                extras = ["", *(match[2] or "").split(",")]
                waiting |= {(_normal(match[1]), _normal(each)) for each in extras}
    return {name for name, _ in seen}


@cache
def _installed(name: str) -> metadata.PackageMetadata | None:
    # Cached, since a process keeps running the code that it imported.
    try:
        return metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
