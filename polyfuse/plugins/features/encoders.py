"""Finds a speaker encoder's ONNX file, on disk or on Hugging Face."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from polyfuse.core import DataError, UsageError
from polyfuse.plugins.features.hub import HubFile

DEFAULT_ENCODER = (
    "Wespeaker/wespeaker-voxceleb-resnet34-LM/voxceleb_resnet34_LM.onnx"
    "@f0c48c298fd835726c27956a5d617bad7115627e"
)

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.onnx))?(?:@(\w[\w.-]*))?")


class Place(NamedTuple):
    """Where an encoder is."""

    #: A name that finds it again: an absolute path, or a name on the hub with its commit.
    name: str
    file: Path
    #: Finds a file that the encoder names as being in its folder.
    beside: Callable[[str], Path]


def require_neural_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "huggingface_hub"))):
        raise UsageError(
            "Speaker encoders need the extra `neural`: pip install '.[neural]' in a clone."
        )


def require_safe(encoder: str, checksum: str | None) -> None:
    """Check where a stored model says its encoder is. Someone else may have made the model.

    So it cannot point at other kinds of file, or at one that came along with it.
    """
    path = Path(encoder)
    if path.is_absolute():
        is_file = path.suffix == ".onnx" and path.is_file() and path.stat().st_size > 0
        is_safe = is_file and path.parent == path.parent.resolve()
    else:
        name = _on_hub(encoder)
        is_safe = bool(name and name.file) and ".." not in path.parts and not path.exists()
    if not (is_safe and checksum):
        raise DataError(f"This model needs the encoder {encoder}. Say where it is with --encoder.")


def with_revision(given: str, pinned: str) -> str:
    """Return `pinned` if `given` is that name without its revision, and otherwise `given`."""
    name = _on_hub(pinned)
    is_same = name and name.file and given in (name.repository, f"{name.repository}/{name.file}")
    return pinned if is_same and not Path(given).exists() and ".." not in pinned else given


def locate(encoder: str, download: bool) -> Place:
    """Find a path, `OWNER/REPOSITORY/FILE.onnx`, or `OWNER/REPOSITORY` if that has one such file.

    A name on the hub may end in `@REVISION`.
    """
    if (path := Path(encoder).expanduser()).is_file():
        return Place(str(path.parent.resolve() / path.name), path, path.parent.joinpath)
    name = _on_hub(encoder)
    if not name or Path(encoder.partition("/")[0]).exists():
        raise DataError(f"There is no encoder file {encoder}. Say where it is with --encoder.")
    found = name.pinned(download)
    return Place(str(found), found.fetch(download), lambda file: found.beside(file).fetch(download))


def _on_hub(encoder: str) -> HubFile | None:
    name = _HUB_NAME.fullmatch(encoder)
    if not name or name[1].endswith(".onnx"):
        return None
    return HubFile(name[1], name[2] or "", name[3])
