"""Who speaks when in a recording."""

from collections import Counter
from functools import partial

from polyfuse.core.errors import DataError
from polyfuse.core.model import Model
from polyfuse.datasets.samples import Sample
from polyfuse.extraction.kind import InputKind, Pass
from polyfuse.extraction.kinds import kind_of
from polyfuse.scoring.decision import Decision
from polyfuse.scoring.scored import Scored
from polyfuse.scoring.stretches import UNKNOWN, stretches
from polyfuse.storage.timelines import Turn

_HOP_SECONDS = 0.5
_SWITCH_COST = 2.0
# A voice must last this long, and changes must be this clear, before a recording has several.
_LEAST_VOICE_SECONDS = 3
_CLEAR_SWITCH_COST = 8.0


def timeline_kind(model: Model) -> InputKind:
    """Return the kind of input that timelines are read as, or refuse a model that has none."""
    return kind_of(model).overlapping(_HOP_SECONDS)


def turns_of(model: Model, sample: Sample, stranger_threshold: float | None) -> list[Turn]:
    [(_, scored, _)] = timeline_kind(model).map(partial(Scored.of, model), [sample], Pass())
    if isinstance(scored, DataError):
        return [Turn(sample.name, None, None, None, "unreadable", str(scored))]
    turns = [
        Turn(sample.name, start, end, label, None if label else "unknown")
        for start, end, label in _labelled(model, scored, stranger_threshold, _SWITCH_COST)
    ]
    return turns or [Turn(sample.name, None, None, None, "no-speech")]


def several_voices(
    model: Model, scored: Scored, stranger_threshold: float | None
) -> list[str | None]:
    """Return who is heard, most first, if several people are. None is someone unknown."""
    if len(scored.units.clips) < 3:
        return []
    seconds: Counter[str | None] = Counter()
    for start, end, label in _labelled(model, scored, stranger_threshold, _CLEAR_SWITCH_COST):
        seconds[label] += round(end - start)
    voices = [label for label, total in seconds.most_common() if total >= _LEAST_VOICE_SECONDS]
    return voices if len(voices) > 1 else []


def _labelled(
    model: Model, scored: Scored, stranger_threshold: float | None, cost: float
) -> list[tuple[float, float, str | None]]:
    llrs = Decision(model, scored.scoring).llrs
    return [
        (start, end, None if speaker == UNKNOWN else model.classes[speaker])
        for start, end, speaker in stretches(scored.units.clips, llrs, stranger_threshold, cost)
    ]
