"""Checks audio that is being enrolled: is it the speaker's, someone else's, or two people's?"""

import logging
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.errors import DataError, listing
from polyfuse.core.model import Model
from polyfuse.core.scoring import Scoring, seen_scores
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.units import Block
from polyfuse.scoring.decision import Decision
from polyfuse.speakers.guests import guest_label, usable_frames

log = logging.getLogger(__name__)

_MOST_CLIPS = 32
# A recording is not the speaker's if so many percent of impostors score higher.
_IMPOSTORS_ABOVE = 20
# The `_nearness` that more audio for a speaker needs, and at which audio seems to be someone
# else's. One who came by enrolment may have brought a new microphone, and so needs more. These
# were set on tuning data.
_NEAR_ENOUGH = 0.3
_NEAR_TO_TRAINED = 0.5
_NEAR_TO_ENROLLED = 0.8
# Each of so many stretches is compared with the rest. Halves are too unsteady for short audio.
_STRETCHES = 8
_LEAST_CLIPS_A_VOICE = 3
# Two groups of clips are two voices if they are this much less alike than each is to itself.
_TWO_VOICES = 0.2


class Doubts(NamedTuple):
    #: Another enrolled speaker whom the audio sounds like.
    sounds_like: str | None
    two_voices: bool


def own_recordings(model: Model, dataset: Dataset, clips: Block) -> tuple[Dataset, Block]:
    """Refuse more audio for a speaker that is not theirs, and leave out the odd recording."""
    [speaker] = dataset.classes
    claimed = model.classes.index(speaker)
    owners = clips.units.owners
    scoring = model.score(clips.frames)
    [together] = _llrs(model, scoring, clips, owners * 0, 1)
    best = int(together.argmax())
    is_anyone = together[best] > 0 and _nearness(model, _some(clips), best) > _NEAR_ENOUGH
    if not is_anyone or best != claimed:
        likelier = f", but like {model.classes[best]}" if is_anyone else ""
        raise DataError(
            f"This does not sound like {speaker}{likelier}, and nothing is stored. "
            "If it is them, perhaps on another microphone, add --force."
        )
    least = min(model.verifier.claim_threshold(_IMPOSTORS_ABOVE), 0)
    is_odd = _llrs(model, scoring, clips, owners, len(dataset))[:, claimed] < least
    if is_odd.any():
        names = [dataset.samples[at].name for at in np.flatnonzero(is_odd)]
        message = "Left out, as they do not sound like %s: %s. --force enrols them all the same."
        log.warning(message, speaker, listing(names, most=len(names)))
    return dataset.take(np.flatnonzero(~is_odd)), clips.take(np.flatnonzero(~is_odd[owners]))


def doubts_about(model: Model, speaker: str, clips: Block, enrolled: Collection[str]) -> Doubts:
    """`enrolled` are the speakers who came by enrolment."""
    some = _some(clips)
    return Doubts(_sounds_like(model, speaker, some, enrolled), _has_two_voices(model, some))


def _some(clips: Block) -> Block:
    count = len(clips.units)
    return clips.take(np.arange(0, count, -(-count // _MOST_CLIPS)))


def _llrs(model: Model, scoring: Scoring, clips: Block, owners: Ints, count: int) -> Floats:
    """Return so many groups of clips x speakers."""
    return Decision(model, scoring.pooled(owners, clips.units.weights, count)).llrs


def _sounds_like(model: Model, speaker: str, clips: Block, enrolled: Collection[str]) -> str | None:
    """Return another enrolled speaker whom `identify` would rightly take this audio for."""
    [llrs] = _llrs(model, model.score(clips.frames), clips, clips.units.owners * 0, 1)
    best = int(llrs.argmax())
    name = model.classes[best]
    if name == speaker or not llrs[best] > model.stranger_threshold():
        return None
    least = _NEAR_TO_ENROLLED if name in enrolled else _NEAR_TO_TRAINED
    return name if _nearness(model, clips, best) > least else None


def _nearness(model: Model, clips: Block, speaker: int) -> float:
    """Return how like a speaker audio is: 0 for as like the next best, and 1 for as like itself.

    An LLR is not enough: people who share a microphone that training never met all pass for each
    other. Audio too short to be compared with itself gets 1.
    """
    count = len(clips.units)
    stretches = np.arange(count) * min(_STRETCHES, count) // count
    rests = (clips.take(np.flatnonzero(stretches != each)) for each in np.unique(stretches))
    frames = [usable_frames(model, rest) for rest in rests]
    if None in frames or len(model.classes) == 1:
        return 1
    guests = model.with_guests({guest_label(at): each for at, each in enumerate(frames) if each})
    raw = np.nan_to_num(seen_scores(guests.as_all_guests().score(clips.frames)))
    scores = np.tensordot(model.verifier.calibration.weights, raw, axes=1)
    itself = scores[np.arange(count), guests.cohort + stretches].mean()
    enrolled = scores[:, : guests.cohort].mean(axis=0)
    next_best = np.delete(enrolled, speaker).max()
    return float((enrolled[speaker] - next_best) / max(itself - next_best, 1e-9))


def _has_two_voices(model: Model, clips: Block) -> bool:
    each = (usable_frames(model, clips.take(np.array([at]))) for at in range(len(clips.units)))
    usable = {at: frames for at, frames in enumerate(each) if frames}
    if len(usable) < 2 * _LEAST_CLIPS_A_VOICE:
        return False
    guests = model.with_guests({guest_label(at): frames for at, frames in usable.items()})
    scoring = guests.score(clips.take(np.array([*usable])).frames)
    llrs = np.nan_to_num(Decision(guests, scoring).llrs[:, guests.cohort :])
    likeness = (llrs + llrs.T) / 2 - guests.verifier.impostors.trials.mean()
    return _least_likeness(likeness) < _TWO_VOICES


def _least_likeness(likeness: Floats) -> float:
    """Return how alike the two least alike groups are: near 1 for one voice, and 0 for two."""
    others = ~np.eye(len(likeness), dtype=bool)
    centred = np.where(others, likeness - likeness[others].mean(), 0)
    # Clips of two voices lie at the two ends of the leading eigenvector.
    ranks = np.linalg.eigh(centred)[1][:, -1].argsort().argsort()
    least = max(_LEAST_CLIPS_A_VOICE, len(ranks) // 5)
    ratios = []
    for size in range(least, len(ranks) - least + 1):
        same = (ranks < size) == (ranks < size)[:, None]
        ratios.append(likeness[~same].mean() / max(likeness[same & others].mean(), 1e-9))
    return float(min(ratios))
