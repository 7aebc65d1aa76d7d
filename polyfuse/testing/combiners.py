"""The contract of a combiner."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polyfuse.core import REJECTED, Combiner, Floats, Opinions, TuningData
from polyfuse.core.parts import Part
from polyfuse.testing import rules
from polyfuse.testing.examples import tuning_data
from polyfuse.testing.rules import require, require_skill, rule, untouched

_SHAPE = "support must return finite samples x classes."
_MEMBERS = 3
_SAMPLES = 120
_CLASSES = 4


def check_combiner(
    combiner: type[Combiner] | str, *, settings: Mapping[str, Any] | None = None
) -> None:
    """Check a combiner, given as a class or as typed on the command line.

    Args:
        settings: Arguments for its constructor.
    """
    part = rules.part_to_check("combiner", combiner, settings)
    data = _tuning(part)
    opinions = data.opinions
    with rule(f"fit must learn from any TuningData, and {_SHAPE}"):
        fitted = rules.fitted(part, data)
        support = _support(part, fitted, opinions)
        rules.check_batches(part, _SAMPLES, lambda at: _support(part, fitted, opinions.take(at)))
    with rule("Higher support must be better, and only a positive value can win."):
        _require_right(part, support, data, "does not follow members that are right")
    rules.check_repeatable(part, fitted, data, lambda each: _support(part, each, opinions))
    _check_thresholds(part, fitted, support)
    _check_missing_views(part, fitted)
    for what, tuning, later in _awkward(part, data):
        with rule(f"It was given {what}. {_SHAPE}"):
            _support(part, rules.fitted(part, tuning), later)
    if not fitted.depends_on_classes():
        with rule("If what it learns is tied to the classes, depends_on_classes must say so."):
            for classes in (_CLASSES - 1, _CLASSES + 1):
                _support(part, fitted, _tuning(part, classes=classes).opinions)


def _tuning(
    part: Part[Combiner], seen: Any = True, classes: int = _CLASSES, certain: bool = False
) -> TuningData:
    seen = np.broadcast_to(seen, (_MEMBERS, _SAMPLES))
    return tuning_data(seen, classes, part.component.uses_summaries, certain)


def _support(part: Part[Combiner], combiner: Combiner, opinions: Opinions) -> Floats:
    with untouched(part, opinions), part.blamed():
        shape = (len(opinions), len(opinions.classes))
        support = part.checked(combiner.support(opinions), shape, "support").astype(float)
        with rule("weights must return None, or finite members x samples."):
            if (weights := combiner.weights(opinions)) is not None:
                part.checked(weights, opinions.labels.shape, "weights")
    return support


def _require_right(part: Part[Combiner], support: Floats, data: TuningData, fault: str) -> None:
    require_skill(part, support.clip(min=0), data.truth, fault)


def _check_thresholds(part: Part[Combiner], combiner: Combiner, support: Floats) -> None:
    with rule("thresholds must return a flat array of at least one number."), part.blamed():
        found = np.asarray(combiner.thresholds(support.max(axis=1), _MEMBERS), dtype=float)
        is_sound = found.ndim == 1 and found.size and not np.isnan(found).any()
        require(part, is_sound, "returned unusable thresholds")


def _check_missing_views(part: Part[Combiner], complete: Combiner) -> None:
    """Each sample lacks one member's view, whether or not any did in tuning."""
    lacking = np.random.default_rng(0).integers(_MEMBERS, size=_SAMPLES)
    data = _tuning(part, seen=lacking != np.arange(_MEMBERS)[:, None])
    with rule("Leave out a member wherever opinions.seen is false: its zeros are no opinion."):
        for combiner in (complete, rules.fitted(part, data)):
            support = _support(part, combiner, data.opinions)
            _require_right(part, support, data, "goes wrong when a view is missing")


def _awkward(part: Part[Combiner], usual: TuningData) -> Iterator[tuple[str, TuningData, Opinions]]:
    """Yield a description, what to fit on, and what to combine afterwards."""
    opinions = usual.opinions
    for what, data in {
        "one member": usual.select([0]),
        "two classes": _tuning(part, classes=2),
        "probabilities of exactly 0 and 1": _tuning(part, certain=True),
    }.items():
        yield what, data, data.opinions
    yield "a class with no tuning samples", usual.take(np.flatnonzero(usual.truth)), opinions
    rejected = replace(opinions, labels=np.full_like(opinions.labels, REJECTED))
    yield "samples that every member rejects", usual, rejected
    yield "samples that no member saw", usual, _tuning(part, np.arange(_SAMPLES) > 4).opinions
