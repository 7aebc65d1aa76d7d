"""Doubts about audio that is being enrolled: is it someone we know, or more than one person?"""

from collections.abc import Sequence

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.model import Model
from polyfuse.core.scoring import seen_scores
from polyfuse.workflows.extraction import Extracted
from polyfuse.workflows.listening import Heard
from polyfuse.workflows.spot import spot_label, usable_frames

# A warning costs little, so it is given more readily than a name: a false accept rate in percent.
_DOUBT = 15
_MOST_CLIPS = 32
_LEAST_CLIPS_A_VOICE = 3
# Two groups of clips are two voices if they are this much less alike than each is to itself.
_TWO_VOICES = 0.2


def doubts(model: Model, speaker: str, clips: Sequence[Extracted]) -> tuple[str | None, bool]:
    """Return whom else the clips sound like, and whether they hold two voices."""
    if not clips:
        return None, False
    return _sounds_like(model, speaker, clips), _kinship(model, clips) < _TWO_VOICES


def _sounds_like(model: Model, speaker: str, clips: Sequence[Extracted]) -> str | None:
    """Return another enrolled speaker whom `identify` would take these clips for."""
    llrs = model.llrs(Heard.of(model, iter(_spread(clips))).whole())[0]
    best = model.classes[np.nan_to_num(llrs, nan=-np.inf).argmax()]
    return best if best != speaker and llrs.max() > model.stranger_threshold(_DOUBT) else None


def _kinship(model: Model, clips: Sequence[Extracted]) -> float:
    """Split clips into the two least alike groups: near 1 for one voice, and near 0 for two."""
    usable = [(c, frames) for c in _spread(clips) if (frames := usable_frames(model, [c]))]
    if model.spot_verifier is None or len(usable) < 2 * _LEAST_CLIPS_A_VOICE:
        return 1
    guests = {spot_label(at): frames for at, (_, frames) in enumerate(usable)}
    each_alone = model.enrolled(guests, as_guests=True)
    scoring, known = Heard.of(each_alone, (clip for clip, _ in usable)).scoring, len(model.classes)
    llrs = np.nan_to_num(model.spot_verifier.llrs(seen_scores(scoring), known))
    likeness = (
        llrs[:, known:] + llrs[:, known:].T
    ) / 2 - model.spot_verifier.impostors.trials.mean()
    return _least_kinship(likeness)


def _least_kinship(likeness: Floats) -> float:
    others = ~np.eye(len(likeness), dtype=bool)
    centred = np.where(others, likeness - likeness[others].mean(), 0)
    # Clips of two voices lie at the two ends of the leading eigenvector.
    ranks = np.linalg.eigh(centred)[1][:, -1].argsort().argsort()
    least, ratios = max(_LEAST_CLIPS_A_VOICE, len(ranks) // 5), []
    for size in range(least, len(ranks) - least + 1):
        same = (ranks < size) == (ranks < size)[:, None]
        ratios.append(likeness[~same].mean() / max(likeness[same & others].mean(), 1e-9))
    return float(min(ratios))


def _spread(clips: Sequence[Extracted]) -> list[Extracted]:
    return list(clips[:: -(-len(clips) // _MOST_CLIPS)])
