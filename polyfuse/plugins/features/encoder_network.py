"""Runs a speaker encoder, and checks that this machine runs it as another did."""

from functools import cached_property
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta

from polyfuse.core import DataError, Floats
from polyfuse.plugins.features.onnx_files import OnnxFiles, complaint

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_USUAL_BANDS = 80
# Before this, AveragePool divides a last, partial window by the size of a whole one.
_FIRST_SOUND_RUNTIME = (1, 29)
# A prime, so that strides and pools are left with a partial window. Few, to cost little.
_PROBE_FRAMES = 53
# A share of the embedding's length. With CAM++, rounding moves the probe by under 0.00001, or
# 0.04 once it is quantised to 8 bits, and the fault in AveragePool by 0.4.
_TOLERANCE = 0.1


class Probe(TypedDict):
    """What a version of onnxruntime made of a fixed input."""

    runtime: Annotated[str, Meta(pattern=r"\A[\w.+-]{1,40}\Z")]
    embedding: list[float]


class Network:
    """An encoder that takes batch x frames x bands."""

    def __init__(self, files: OnnxFiles) -> None:
        self.name = files.place.name
        self._session = files.session()
        inputs = self._session.get_inputs()
        if fault := _layout_fault(inputs):
            raise DataError(
                f"{self.name} {fault}. An encoder must take filterbanks of any length, as "
                "[batch, frames, bands], like WeSpeaker's and 3D-Speaker's."
            )
        self._input = inputs[0]
        self._output = self._session.get_outputs()[-1]
        batch, _, bands = self._input.shape
        self.takes_several = not isinstance(batch, int)
        self.bands = bands if isinstance(bands, int) else _USUAL_BANDS
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        #: What the exporter called the input, its axis of frames, and the output.
        self.names = (self._input.name, self._input.shape[1], self._output.name)

    def embed(self, banks: list[Floats]) -> Floats:
        """Return a row for each of some filterbanks of one length."""
        given = {self._input.name: np.stack(banks, dtype=_TYPES[self._input.type])}
        found = self._session.run([self._output.name], given)[0]
        return np.asarray(found, dtype=np.float32).reshape(len(banks), -1)

    @cached_property
    def probe(self) -> Probe:
        """Embed a fixed input. It is exact in float16, and so the same on every machine."""
        places = np.arange(_PROBE_FRAMES * self.bands).reshape(_PROBE_FRAMES, self.bands)
        try:
            [embedding] = self.embed([(places**2 % 257 - 128) / 32])
        except Exception as error:  # onnxruntime's errors share no base.
            raise DataError(
                f"{self.name} fails on {_PROBE_FRAMES} frames of {self.bands} bands "
                f"({complaint(error)}). Export it for any number of frames."
            ) from error
        if not np.isfinite(embedding).all():
            raise DataError(f"{self.name} gives NaN or infinity. Export it again, in float32.")
        return Probe(runtime=_runtime(), embedding=embedding.tolist())

    def require_reproduces(self, probe: Probe) -> None:
        expected, found = np.array(probe["embedding"]), np.array(self.probe["embedding"])
        limit = _TOLERANCE * np.linalg.norm(found)
        if not (found.shape == expected.shape and np.linalg.norm(found - expected) <= limit):
            raise DataError(
                f"onnxruntime {_runtime()} here computes other embeddings with {self.name} than "
                f"{probe['runtime']} did where the model was trained, so scores would be "
                "wrong. Install that version, or train again here."
            )

    def require_fit_to_train(self) -> None:
        if tuple(map(int, _runtime().split(".")[:2])) < _FIRST_SOUND_RUNTIME:
            raise DataError(
                f"onnxruntime {_runtime()} computes some encoders wrongly. "
                "Upgrade it: pip install 'onnxruntime>={}.{}'.".format(*_FIRST_SOUND_RUNTIME)
            )
        longer = np.zeros((2 * _PROBE_FRAMES, self.bands))
        if len(self.probe["embedding"]) != self.embed([longer]).size:
            raise DataError(
                f"{self.name} gives an output for each frame. "
                "Use an encoder that gives one embedding for a clip."
            )


def _runtime() -> str:
    import onnxruntime

    return str(onnxruntime.__version__)


def _layout_fault(inputs: list[Any]) -> str | None:
    """Say what keeps a network from taking filterbanks, if anything does."""
    if len(inputs) != 1:
        return f"takes {len(inputs)} inputs ({', '.join(each.name for each in inputs)})"
    shape = inputs[0].shape
    kind = inputs[0].type
    shown = f"[{', '.join(str(size or '?') for size in shape)}]"
    fixed = [size if isinstance(size, int) else None for size in shape]
    if kind not in _TYPES:
        return f"takes {kind}, and not float32 or float16"
    match fixed:
        case [_] | [_, _] | [_, 1, _] | [_, _, 1]:
            return f"takes raw samples, as {shown}"
        case [_, int(), None]:
            return f"takes bands before frames, as {shown}"
        case [_, int(), _]:
            return f"takes a fixed length, as {shown}"
        case [None | 1, _, _]:
            return None
        case [_, _, _]:
            return f"takes a fixed number of clips, as {shown}"
    return f"takes {len(shape)} axes, as {shown}"
