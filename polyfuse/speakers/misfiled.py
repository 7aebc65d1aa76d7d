"""Finds recordings that are not their speaker's, and speakers who are one person.

Both go by *likeness*: a recording's held-out score for a speaker, on the scale where another
speaker's usual recording has 0 and their own has 1. The constants were set on tuning data.
"""

from statistics import NormalDist

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.frames import TrainingData
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.members import Member

_FOLDS = 2
# Members whose impostors' likeness varies more than this cannot tell whose a recording is.
_MOST_SPREAD = 0.3
# A recording is not its speaker's if its likeness is below _HALF - _NOISE / sqrt(seconds).
_HALF = 0.5
_NOISE = 0.4
# Two speakers are one if chance makes any two so alike in under 1% of corpora, and at least this.
_CHANCE = 0.01
_LEAST_LIKENESS = 0.3


def deal_clips(owners: Ints, labels: Ints) -> Ints:
    """Give each clip a fold, from its recording and that recording's speaker, both in order.

    Recordings go to the folds in turn, so that one from another day has the rest of its day to
    vouch for it. A speaker's only recording is cut in stretches.
    """
    folds = np.full(len(owners), NO_FOLD)
    for label in np.unique(labels):
        own = np.flatnonzero(labels[owners] == label)
        ranks = np.unique(owners[own], return_inverse=True)[1]
        if len(own) >= _FOLDS:
            by_time = np.arange(len(own)) * _FOLDS // len(own)
            folds[own] = ranks % _FOLDS if ranks.any() else by_time
    return folds


def held_out_scores(member: Member, clips: TrainingData, folds: Ints, most_frames: int) -> Floats:
    """Score each clip with the speakers enrolled afresh from the other folds; else NaN."""
    scores = np.full((len(folds), len(clips.classes)), np.nan, dtype=np.float32)
    for fold in range(_FOLDS):
        held = np.flatnonzero((folds == fold) & (clips.frames.counts > 0))
        rest = clips.take(np.flatnonzero(folds != fold)).capped(most_frames)
        frames = np.bincount(rest.labels, rest.frames.counts, len(rest.classes))
        if frames.all():
            scores[held] = member.with_only_guests(rest).scores(clips.frames.take(held))
    return scores


def likeness_of(scores: Floats, labels: Ints) -> Floats | None:
    """Return recordings x speakers from each member's scores of them, if the members can tell."""
    is_own = labels[:, None] == np.arange(scores.shape[2])
    scaled = []
    for rows in scores:
        own, others = (rows[chosen & np.isfinite(rows)] for chosen in (is_own, ~is_own))
        if len(own) and len(others) and (gap := np.median(own) - np.median(others)) > 0:
            scaled.append((rows - np.median(others)) / gap)
    if not scaled:
        return None
    likeness = np.asarray(np.mean(scaled, axis=0))
    return likeness if _spread(likeness[~is_own]) <= _MOST_SPREAD else None


def misfiled(likeness: Floats, labels: Ints, seconds: Floats) -> dict[int, int | None]:
    """Return the recordings that are not their speaker's, each with whose it is if we know them."""
    places = np.arange(len(labels))
    others = np.nan_to_num(likeness, nan=-np.inf)
    others[places, labels] = -np.inf
    for a, b in same_people(likeness, labels):
        others[labels == a, b] = others[labels == b, a] = -np.inf
    # Being clearly someone else counts against a recording too.
    excess = (others.max(axis=1) - _HALF).clip(min=0)
    is_odd = likeness[places, labels] - excess < _HALF - _NOISE / np.sqrt(seconds.clip(min=0.01))
    # Unless most of a speaker's recordings agree, nothing says which of them are right.
    is_odd &= (2 * np.bincount(labels, is_odd) < np.bincount(labels, seconds > 0))[labels]
    return {
        at: int(others[at].argmax()) if excess[at] else None
        for at in np.flatnonzero(is_odd).tolist()
    }


def same_people(likeness: Floats, labels: Ints) -> list[tuple[int, int]]:
    """Return the pairs of speakers who are far more alike than different people are."""
    count = likeness.shape[1]
    scored = np.isfinite(likeness).all(axis=1)
    usual = np.zeros((count, count))
    for label in np.unique(labels[scored]):
        usual[label] = np.median(likeness[scored & (labels == label)], axis=0)
    own = np.sqrt(np.diag(usual).clip(min=_HALF))
    mutual = (usual + usual.T) / 2 / np.outer(own, own)
    deviations = -NormalDist().inv_cdf(_CHANCE / (count * (count - 1) / 2))
    least = max(
        deviations * _spread(likeness[labels[:, None] != np.arange(count)]), _LEAST_LIKENESS
    )
    return [(a, b) for a, b in np.argwhere(np.triu(mutual > least, 1)).tolist()]


def _spread(values: Floats) -> float:
    """Return a standard deviation that a few outliers do not move."""
    return float(1.4826 * np.nanmedian(np.abs(values - np.nanmedian(values))))
