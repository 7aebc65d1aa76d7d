"""Finds the band that all of a corpus has, so that no model takes bandwidth for identity."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from polyfuse.audio.bandwidth import top_of
from polyfuse.core.bands import TELEPHONE, Band
from polyfuse.core.errors import listing
from polyfuse.core.keys import key_of
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.workflows.bank import FeatureBank
from polyfuse.workflows.lab import Lab, Unsaved

log = logging.getLogger(__name__)

# Speech has next to nothing above what 16 kHz holds.
_FULL = top_of(16_000)
# Telephones let a little through on either side of their band. That tells speakers apart, but
# would also tell telephones from other recordings.
_TELEPHONES_ONLY = (200, 3700)
# A session is by telephone if this share of it has no bass, and a corpus if nearly all are.
_THIN_SHARE = 1 / 3
_NEARLY_ALL = 0.9


def common_band(lab: Lab, datasets: Sequence[Dataset]) -> Band | None:
    """Return the band to listen to, and say why, unless every recording is wide-band."""
    found = {sample: own for sample, own in _bands(lab, datasets).items() if own}
    if (band := _common(found)) is None:
        return None
    narrow = [sample.name for sample, (_, highest) in found.items() if highest < _FULL]
    if len(narrow) == len(found):
        log.info("Listening to %d-%d Hz only, as the recordings are narrow-band.", *band)
    else:
        message = "Listening to %d-%d Hz only, as some recordings are narrow-band: %s."
        log.warning(message, *band, listing(narrow, most=3))
    return band


def _bands(lab: Lab, datasets: Sequence[Dataset]) -> dict[Sample, Band | None]:
    """Most corpora are wide-band, so features are made while the audio is decoded for this."""
    assert isinstance(lab.bank, FeatureBank)
    keys = [key_of("bands", lab.clips_key(dataset)) for dataset in datasets]
    found = lab.found(keys)
    missing = {key: each for key, each in zip(keys, datasets, strict=True) if key not in found}
    heard = lab.bank.bands([sample for dataset in missing.values() for sample in dataset.samples])
    for key, dataset in missing.items():
        found[key] = [heard[sample] for sample in dataset.samples]
        lab.unsaved.append(Unsaved("bands", dataset.classes, key, found[key]))
    both = zip(datasets, keys, strict=True)
    return {s: band for d, key in both for s, band in zip(d.samples, found[key], strict=True)}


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
