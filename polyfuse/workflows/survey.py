"""Finds the band that all of a corpus has, so that no model takes bandwidth for identity."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from polyfuse.audio.bandwidth import top_of
from polyfuse.core.bands import TELEPHONE, Band
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, listing
from polyfuse.core.keys import key_of, source_key
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.storage.cache import Cache
from polyfuse.workflows.extraction import Extraction, in_batches, in_file_order
from polyfuse.workflows.lab import Unsaved
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

# Speech has next to nothing above what 16 kHz holds.
_FULL = top_of(16_000)
# Telephones let a little through on either side of their band. That tells speakers apart, but
# would also tell telephones from other recordings.
_TELEPHONES_ONLY = (200, 3700)
# A session is by telephone if this share of it has no bass, and a corpus if nearly all are.
_THIN_SHARE = 1 / 3
_NEARLY_ALL = 0.9
# Decoding alone is so quick that few corpora are worth starting processes for.
_LEAST_BATCHES = 16


class Survey:
    """Listens to each dataset once, and leaves what it found for a `Lab` to store."""

    def __init__(self, clip_seconds: float, cache: Cache, workers: Workers) -> None:
        self.extraction, self.cache, self.workers = Extraction((), clip_seconds), cache, workers
        self.unsaved: list[Unsaved] = []

    def common_band(self, datasets: Sequence[Dataset]) -> Band | None:
        """Return the band to listen to, and say why, unless every recording is wide-band."""
        found = {s: own for dataset in datasets for s, own in self._bands(dataset).items() if own}
        if (band := _common(found)) is None:
            return None
        narrow = [sample.name for sample, (_, highest) in found.items() if highest < _FULL]
        if len(narrow) == len(found):
            log.info("Listening to %d-%d Hz only, as the recordings are narrow-band.", *band)
        else:
            message = "Listening to %d-%d Hz only, as some recordings are narrow-band: %s."
            log.warning(message, *band, listing(narrow, most=3))
        return band

    def _bands(self, dataset: Dataset) -> dict[Sample, Band | None]:
        key = key_of("bands", dataset.fingerprint, self.extraction.seconds, source_key(Extractor))
        if (stored := self.cache.get([key]).get(key)) is not None:
            return dict(zip(dataset.samples, stored, strict=True))
        samples, found = in_file_order(dataset.samples), {}
        tasks = [(batch,) for batch in in_batches(samples)]
        done = self.workers.map(self.extraction.bands, tasks, "Checking audio", _LEAST_BATCHES)
        for sample, band in zip(samples, (each for batch in done for each in batch), strict=True):
            if isinstance(band, DataError):
                raise band
            found[sample] = band
        bands = {sample: found[sample] for sample in dataset.samples}
        self.unsaved.append(Unsaved("bands", dataset.classes, key, list(bands.values())))
        return bands


def _common(bands: dict[Sample, Band]) -> Band | None:
    highest = min((highest for _, highest in bands.values()), default=_FULL)
    if highest >= _FULL:
        return None
    sessions = defaultdict(list)
    for sample, (lowest, _) in bands.items():
        sessions[sample.label, sample.session].append(lowest > 0)
    by_telephone = np.mean([np.mean(thin) >= _THIN_SHARE for thin in sessions.values()])
    if not by_telephone:
        return 0, highest
    is_uniform = by_telephone >= _NEARLY_ALL and len({top for _, top in bands.values()}) == 1
    low, high = _TELEPHONES_ONLY if is_uniform else TELEPHONE
    return low, min(high, highest)
