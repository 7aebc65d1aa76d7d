"""Embeddings from an ONNX speaker encoder that takes Kaldi filterbanks (WeSpeaker, 3D-Speaker)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np

from polyfuse.audio import Waveform, levelled
from polyfuse.core import DataError, Extractor, Floats, file_digest, in_threads
from polyfuse.plugins.features.encoders import (
    DEFAULT_ENCODER,
    locate,
    require_neural_extra,
    require_safe,
)
from polyfuse.plugins.features.kaldi import log_mel_energies

# Clips that the network takes at once. More fall out of the processor's cache.
_BATCH = 4


@dataclass(kw_only=True)
class Embedding(Extractor):
    """One frame a clip: the encoder's output.

    Args:
        encoder: An .onnx file, or its name on Hugging Face.
        checksum: The start of the file's SHA-256. It is filled in at training.
        window: By default Povey's for files that say they are 3D-Speaker's, else Hamming.
    """

    encoder: str = DEFAULT_ENCODER
    checksum: str | None = None
    window: Literal["auto", "hamming", "povey"] = "auto"

    location_settings = ("encoder",)

    def located(self, file: str | None, download: bool) -> dict[str, Any]:
        require_neural_extra()
        if not download:
            require_safe(self.encoder, self.checksum)
        name, path = locate(file or self.encoder, download)
        checksum = file_digest(path)[:16]
        if self.checksum not in (None, checksum):
            raise DataError(
                f"{name} is not the encoder that the model was trained with (checksum {checksum}, "
                f"not {self.checksum}). Give the right file with --encoder, or train again."
            )
        _session(path, checksum)
        return {"encoder": name, "checksum": checksum}

    def extract(self, source: Waveform) -> Floats:
        return self.extract_each([source])[0]

    def extract_each(self, sources: Sequence[Waveform]) -> list[Floats]:
        takes_several = not isinstance(_input(self._network).shape[0], int)
        size, banks = _BATCH if takes_several else 1, map(self.filterbank, sources)
        alike = [list(same) for _, same in groupby(banks, key=len)]
        batches = [same[at : at + size] for same in alike for at in range(0, len(same), size)]
        return [row[None] for rows in in_threads(self._embed, batches) for row in rows]

    def filterbank(self, source: Waveform) -> Floats:
        """Return frames x bands, with the mean removed, as the encoder was trained on."""
        facts = self._network.get_modelmeta().custom_metadata_map
        usual = "povey" if facts.get("framework") == "3d-speaker" else "hamming"
        rate, bands = int(facts.get("sample_rate", 16_000)), _input(self._network).shape[2]
        scale = 1 if facts.get("normalize_samples") == "1" else 2**15
        frames = log_mel_energies(
            levelled(source.at_rate(rate).samples) * (scale / 2),
            rate,
            bands if isinstance(bands, int) else 80,
            usual if self.window == "auto" else self.window,
        )
        return np.asarray(frames - frames.mean(axis=0))

    def _embed(self, banks: list[Floats]) -> Floats:
        session = self._network
        output, given = session.get_outputs()[-1].name, {_input(session).name: np.stack(banks)}
        return np.asarray(session.run([output], given)[0]).reshape(len(banks), -1)

    @cached_property
    def _network(self) -> Any:
        return _session(locate(self.encoder, download=False)[1], self.checksum)


def _input(session: Any) -> Any:
    return session.get_inputs()[0]


@cache
def _session(path: Path, checksum: str | None) -> Any:
    """Load a file once a process. The checksum tells a replaced file from the old one."""
    import onnxruntime

    if not file_digest(path).startswith(checksum or ""):  # On a cluster, it is another copy.
        raise DataError(f"{path} is not the encoder with checksum {checksum}. Replace it.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Tasks share out the cores.
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base.
        raise DataError(
            f"{path} is not an ONNX model. Give a speaker encoder's .onnx file."
        ) from error
    if [len(each.shape) for each in session.get_inputs()] != [3]:
        raise DataError(f"{path} does not take filterbanks. Use a WeSpeaker or 3D-Speaker encoder.")
    return session
