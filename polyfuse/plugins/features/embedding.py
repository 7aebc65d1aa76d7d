"""Embeddings from an ONNX speaker encoder that takes Kaldi filterbanks (WeSpeaker, 3D-Speaker)."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any, ClassVar, Literal

import numpy as np

from polyfuse.audio import Waveform, levelled
from polyfuse.core import DataError, Extractor, Floats, UsageError, in_threads
from polyfuse.plugins.features.encoder_network import Network, Probe
from polyfuse.plugins.features.encoders import (
    DEFAULT_ENCODER,
    Place,
    locate,
    require_neural_extra,
    require_safe,
    with_revision,
)
from polyfuse.plugins.features.kaldi import log_mel_energies
from polyfuse.plugins.features.onnx_files import OnnxFiles

log = logging.getLogger(__name__)

# Clips that the network takes at once. More fall out of the processor's cache.
_BATCH = 4
# Neither toolkit's own exporter writes metadata, but each has its names for tensors and axes.
_METADATA_BY_NAMES = {
    ("feats", "T", "embs"): {"framework": "wespeaker"},
    ("feature", "frame_num", "embedding"): {"framework": "3d-speaker", "normalize_samples": "1"},
}
_WINDOWS = {"wespeaker": "hamming", "3d-speaker": "povey"}

# The encoders that this process has loaded, by checksum.
_networks: dict[str | None, Network] = {}


@dataclass(kw_only=True)
class Embedding(Extractor):
    """One frame a clip: the encoder's output.

    Args:
        encoder: An .onnx file, or its name on Hugging Face.
        checksum: The start of the SHA-256 of the file and its weights. It is filled in at training.
        window: By default Hamming for WeSpeaker's files and Povey's for 3D-Speaker's.
        scale: The size of a sample at full scale. By default 1 for 3D-Speaker's files, else 32768.
    """

    encoder: str = DEFAULT_ENCODER
    checksum: str | None = None
    window: Literal["auto", "hamming", "povey"] = "auto"
    scale: Literal[1, 32768] | None = None
    #: Metadata that the file lacks, as settled at training.
    assumed: dict[str, str] | None = None
    #: It is in the hash, which keeps one runtime's cached work from another.
    probe: Probe | None = None

    location_settings = ("encoder",)
    hidden_settings = ("assumed", "probe")
    former_settings: ClassVar[Mapping[str, Any]] = {"assumed": {}}

    def located(self, file: str | None, download: bool) -> dict[str, Any]:
        require_neural_extra()
        if not download:
            require_safe(self.encoder, self.checksum)
        place = locate(with_revision(file, self.encoder) if file else self.encoder, download)
        checksum, network = self._load(place)
        assumed = self.assumed
        if assumed is None:  # This is not a stored model's.
            network.require_fit_to_train()
            assumed = self._missing_metadata(network, place.name)
        probe = self.probe or network.probe
        network.require_reproduces(probe)
        return {"encoder": place.name, "checksum": checksum, "assumed": assumed, "probe": probe}

    def extract(self, source: Waveform) -> Floats:
        return self.extract_each([source])[0]

    def extract_each(self, sources: Sequence[Waveform]) -> list[Floats]:
        network = self._network
        size = _BATCH if network.takes_several else 1
        alike = [list(same) for _, same in groupby(map(self.filterbank, sources), key=len)]
        batches = [same[at : at + size] for same in alike for at in range(0, len(same), size)]
        return [row[None] for rows in in_threads(network.embed, batches) for row in rows]

    def filterbank(self, source: Waveform) -> Floats:
        """Return frames x bands, with the mean removed, as the encoder was trained on."""
        facts = (self.assumed or {}) | self._network.metadata
        rate = int(facts.get("sample_rate", 16_000))
        scale = self.scale or (1 if facts.get("normalize_samples") == "1" else 2**15)
        usual = _WINDOWS.get(facts.get("framework", ""), "hamming")
        frames = log_mel_energies(
            levelled(source.at_rate(rate).samples) * (scale / 2),
            rate,
            self._network.bands,
            usual if self.window == "auto" else self.window,
        )
        return np.asarray(frames - frames.mean(axis=0))

    def _missing_metadata(self, network: Network, name: str) -> dict[str, str]:
        """Tell the front end by the exporter's names, and say so, or else ask for it."""
        stated = network.metadata.get("framework")
        assumed = {} if stated else _METADATA_BY_NAMES.get(network.names, {})
        if self.window != "auto" or stated in _WINDOWS:
            return assumed
        if not assumed:
            raise UsageError(
                f"{name} does not say which filterbanks it was trained on. For WeSpeaker's, use "
                "--pair 'cosine:embedding(window=hamming)', and for 3D-Speaker's "
                "--pair 'cosine:embedding(window=povey,scale=1)'."
            )
        if name != DEFAULT_ENCODER:
            _announce(name, assumed["framework"])
        return assumed

    def _load(self, place: Place) -> tuple[str, Network]:
        files = OnnxFiles.read(place)
        checksums = files.checksums()
        checksum = checksums[-1]
        # A model from before weights were hashed has the checksum of the graph alone.
        if self.checksum not in (None, checksum, checksums[0]):
            raise DataError(
                f"{place.name} is not the encoder that the model was trained with (checksum "
                f"{checksum}, not {self.checksum}). Give the right file with --encoder, or train "
                "again."
            )
        if checksum not in _networks:
            _networks[checksum] = Network(files)
        return checksum, _networks[checksum]

    @cached_property
    def _network(self) -> Network:
        """Check again where the work is done: a worker has its own files and its own runtime."""
        try:
            network = _networks.get(self.checksum) or self._load(locate(self.encoder, False))[1]
            if self.probe:
                network.require_reproduces(self.probe)
        except DataError as error:  # Here, that would be taken for a fault of one recording.
            raise UsageError(str(error)) from None
        return network


@cache  # Once, however many pairs use the encoder.
def _announce(name: str, toolkit: str) -> None:
    log.info(
        "%s has the tensor names of %s's exporter, so it gets that toolkit's filterbanks. "
        "If it was trained on others, set them: see `polyfuse plugins embedding`.",
        name,
        toolkit,
    )
