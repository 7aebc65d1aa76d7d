"""Cuts paths that lead out of the working folder down to their last part.

They tell of the exporter's machine, and would have an importer read files of the exporter's choice.
"""

import re
import shlex
from pathlib import PureWindowsPath
from typing import Any

from polyfuse.core.parts import load_component
from polyfuse.core.registry import Registry
from polyfuse.storage.provenance import safe_command

_OUTSIDE = r"(?:[/\\~]|\.\.[/\\]|[A-Za-z]:[/\\])"
# As in embedding(encoder=/models/a.onnx), with or without quotes.
_IN_SETTING = re.compile(rf'(?<==)(?:"({_OUTSIDE}[^"]*+)"|({_OUTSIDE}[^\s,)]*+))')
# The whole text, or its end, as in "tuned on /data/tune".
_TO_THE_END = re.compile(rf"(?<!\S){_OUTSIDE}.*", re.DOTALL)
_COLUMNS = ("path", "source", "recipe", "system", "correspondency", "settings")


def row_without_paths(row: dict[str, Any]) -> dict[str, Any]:
    return row | {name: _cut_within(row[name], name) for name in _COLUMNS if name in row}


def model_without_paths(data: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """Change only what cannot alter a score."""
    changed: dict[str, Any] = {
        name: _cut_within(data[name]) for name in ("recipe", "systems") if name in data
    }
    if "members" in data:
        changed["members"] = [
            member | {"feature": _unlocated(member["feature"], registry)}
            for member in data["members"]
        ]
    return data | changed


def _unlocated(part: dict[str, Any], registry: Registry) -> dict[str, Any]:
    if part["package"] is None or part["name"] not in registry.names("extractor"):
        return part
    names = load_component(registry.find("extractor", part["name"])).location_settings
    settings = dict(part["settings"])
    return part | {"settings": settings | {n: _cut_within(settings[n]) for n in names}}


def _cut_within(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _cut_within(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_cut_within(each) for each in value]
    if key == "command":
        return shlex.join(map(_cut, shlex.split(safe_command(value))))
    if key == "correspondency" and isinstance(value, str):  # For `fuse`, a list of files.
        return " + ".join(map(_cut, value.split(" + ")))
    return _cut(value) if isinstance(value, str) else value


def _cut(text: str) -> str:
    text = _IN_SETTING.sub(lambda found: f'"{_last_part(found[1] or found[2])}"', text)
    return _TO_THE_END.sub(lambda found: _last_part(found[0]), text)


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # It takes either kind of slash.
