"""Keeps a model from taking bandwidth for identity: it hears only what all its recordings have."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from polyfuse.audio import Waveform
from polyfuse.audio.bands import TELEPHONE, Band
from polyfuse.audio.bandwidth import covers, top_of
from polyfuse.audio.clips import Clip
from polyfuse.core.errors import DataError, listing
from polyfuse.core.keys import key_of
from polyfuse.datasets.samples import Dataset, Sample

if TYPE_CHECKING:  # Workers are spared the store's imports.
    from polyfuse.extraction.feature_cache import FeatureCache
    from polyfuse.extraction.inventory import Inventory

log = logging.getLogger(__name__)

# Speech has next to nothing above what 16 kHz holds.
_FULL = top_of(16_000)
# Telephones let a little through on either side of their band. That tells speakers apart, but
# would also tell telephones from other recordings.
_TELEPHONES_ONLY = (200, 3700)
# A session is by telephone if this share of it has no bass, and a corpus if nearly all are.
_THIN_SHARE = 1 / 3
_NEARLY_ALL = 0.9


class NarrowError(DataError):
    """A sample lacks much of the band that the features listen to."""

    #: The frequencies that it has.
    band: Band


def wide_enough(
    clips: Iterator[tuple[Clip, Waveform]], name: str, band: Band | None
) -> Iterator[tuple[Clip, Waveform]]:
    """Leave out the clips that lack some of the band, and refuse a recording if most do."""
    met = []
    for clip, waveform in clips:
        met.append(clip)
        if covers(clip.highest, band):
            yield clip, waveform
    if met and not covers(highest := _band_of(met)[1], band):
        heard = "{}-{} Hz".format(*band) if band else "wide-band audio"
        advised = "telephone" if covers(highest, TELEPHONE) else f"0-{highest}"
        error = NarrowError(
            f"{name} is narrow-band, with no speech above about {highest} Hz, and the "
            f"model listens to {heard}. For such audio, train with --band {advised}."
        )
        error.band = _band_of(met)
        raise error


def common_band(datasets: Sequence[Dataset], features: "FeatureCache") -> Band | None:
    """Return the band to listen to, and say why, unless every recording is wide-band."""
    found = _bands(datasets, features)
    if (band := _common(found)) is None:
        return None
    narrow = [sample.name for sample, (_, highest) in found.items() if highest < _FULL]
    if len(narrow) == len(found):
        log.info("Listening to %d-%d Hz only, as the recordings are narrow-band.", *band)
    else:
        message = "Listening to %d-%d Hz only, as some recordings are narrow-band: %s."
        log.warning(message, *band, listing(narrow, most=3))
    return band


def _bands(datasets: Sequence[Dataset], features: "FeatureCache") -> dict[Sample, Band]:
    """Most corpora are wide-band, so features are made while the audio is decoded for this."""
    keyed = {key_of("bands", features.kind.key_for(dataset)): dataset for dataset in datasets}
    found = features.cache.get(keyed)
    missing = {key: dataset for key, dataset in keyed.items() if key not in found}
    features.extract(missing.values())
    for key, dataset in missing.items():
        bands = _of_each_sample(features.inventory(dataset))
        found[key] = [bands.get(place) for place in range(len(dataset))]
        features.cache.put_later("bands", dataset.classes, key, found[key])
    return {
        sample: band
        for key, dataset in keyed.items()
        for sample, band in zip(dataset.samples, found[key], strict=True)
        if band
    }


def _of_each_sample(inventory: "Inventory") -> dict[int, Band]:
    clips = defaultdict(list)
    for owner, row in zip(inventory.units.owners, inventory.units.clips, strict=True):
        clips[int(owner)].append(Clip(*row))
    narrow = {at: e.band for at, e in inventory.errors.items() if isinstance(e, NarrowError)}
    return {at: _band_of(own) for at, own in clips.items()} | narrow


def _band_of(clips: Sequence[Clip]) -> Band:
    """Return the frequencies that most of some clips have."""
    return int(median_low(c.lowest for c in clips)), int(median_low(c.highest for c in clips))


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
