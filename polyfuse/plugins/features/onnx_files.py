"""Reads an ONNX file, with any weights that it keeps in other files."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from polyfuse.core import DataError
from polyfuse.plugins.features.encoders import Place

# onnxruntime cannot list a graph's files. A tensor names its file in field 13 (`j`), as the pair
# ("location", NAME), and protobuf puts a length of one or two bytes before each.
_LENGTH = rb"[\x80-\xff]?[\x00-\x7f]"
_LOCATION = re.compile(rb"\n\x08location\x12(" + _LENGTH + rb")")
_TENSOR_FIELD = re.compile(rb"j" + _LENGTH + rb"\Z")


@dataclass(frozen=True)
class OnnxFiles:
    """An encoder's bytes, read once, so that what runs is what was hashed."""

    place: Place
    graph: bytes
    weights: dict[str, bytes]

    @classmethod
    def read(cls, place: Place) -> "OnnxFiles":
        graph = _contents(place.file, place)
        names = _weight_files(graph, place)
        return cls(place, graph, {name: _contents(place.beside(name), place) for name in names})

    def checksums(self) -> list[str]:
        """Return the start of the SHA-256 after each file. The last covers them all."""
        digest = hashlib.sha256()
        found = []
        for data in (self.graph, *self.weights.values()):
            digest.update(data)
            found.append(digest.hexdigest()[:16])
        return found

    def session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # Tasks share the cores.
        options.log_severity_level = 4
        # No folder has a file's path, so weights that were not hashed are never found.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self.place.file)
        )
        if self.weights:
            buffers = list(self.weights.values())
            options.add_external_initializers_from_files_in_memory(
                list(self.weights), buffers, [len(each) for each in buffers]
            )
        try:
            return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base.
            raise DataError(
                f"{self.place.name} is not an ONNX model that onnxruntime can load "
                f"({complaint(error)}). Give a speaker encoder's .onnx file."
            ) from error


def complaint(error: Exception) -> str:
    """Return the end of an error of onnxruntime's, which starts with codes and source lines."""
    return " ".join(str(error).split()).rpartition(" : ")[2][-200:].rstrip(".")


def _weight_files(graph: bytes, place: Place) -> list[str]:
    names = set()
    for found in _LOCATION.finditer(graph):
        if _TENSOR_FIELD.search(graph[max(found.start() - 3, 0) : found.start()]):
            length = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(found[1]))
            names.add(graph[found.end() : found.end() + length].decode(errors="replace"))
    for name in names:
        path = PureWindowsPath(name)  # It takes either kind of slash.
        if path.anchor or ".." in path.parts:
            raise DataError(
                f"{place.name} keeps weights outside its folder, in {name!r}. Export it again."
            )
    return sorted(names)


def _contents(file: Path, place: Place) -> bytes:
    if not file.is_file():
        raise DataError(f"{place.name} keeps its weights in {file}, which is missing. Copy it too.")
    try:
        return file.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror}.") from None
