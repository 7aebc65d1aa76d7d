"""Finds a speaker encoder's ONNX file, on disk or on Hugging Face."""

import re
from importlib.util import find_spec
from pathlib import Path

from polyfuse.core import DataError, UsageError

DEFAULT_ENCODER = "Wespeaker/wespeaker-voxceleb-resnet34-LM/voxceleb_resnet34_LM.onnx"

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.onnx))?")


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
        is_safe = (
            path.is_file() and path.stat().st_size > 0 and path.parent == path.parent.resolve()
        )
    else:
        is_safe = (
            bool(_HUB_NAME.fullmatch(encoder)) and ".." not in path.parts and not path.exists()
        )
    if not (is_safe and checksum and path.suffix == ".onnx"):
        raise DataError(f"This model needs the encoder {encoder}. Say where it is with --encoder.")


def locate(encoder: str, download: bool) -> tuple[str, Path]:
    """Return a lasting name for an encoder, and its file.

    `encoder` is a path, `OWNER/REPOSITORY/FILE.onnx`, or `OWNER/REPOSITORY` if that has one.
    """
    if (path := Path(encoder).expanduser()).is_file():
        return str(path.parent.resolve() / path.name), path
    name = _HUB_NAME.fullmatch(encoder)
    if not name or name[1].endswith(".onnx") or Path(encoder.partition("/")[0]).exists():
        raise DataError(f"There is no encoder file {encoder}. Say where it is with --encoder.")
    return _from_hub(name[1], name[2], download)


def _from_hub(repository: str, file: str | None, download: bool) -> tuple[str, Path]:
    import huggingface_hub as hub

    try:
        file = file or _only_onnx_file(
            repository, hub.list_repo_files(repository) if download else []
        )
        cached = hub.try_to_load_from_cache(repository, file)
        if not isinstance(cached, str):
            cached = hub.hf_hub_download(repository, file, local_files_only=not download)
    except DataError:
        raise
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        cause = f"could not be downloaded ({type(error).__name__})" if download else "is not here"
        raise DataError(
            f"The encoder {repository} {cause}. Give its name or an .onnx file with --encoder."
        ) from error
    return f"{repository}/{file}", Path(cached)


def _only_onnx_file(repository: str, files: list[str]) -> str:
    found = [file for file in files if file.endswith(".onnx")]
    if len(found) != 1:
        choices = f": {', '.join(found[:8])}" if found else ""
        raise DataError(f"Name one ONNX file, as {repository}/FILE.onnx{choices}.")
    return found[0]
