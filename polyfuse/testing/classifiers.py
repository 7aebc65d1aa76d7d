"""The contract of a classifier."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from polyfuse.core import Classifier, DataError, Floats, Frames, TrainingData, UsageError
from polyfuse.core.members import Member
from polyfuse.core.parts import Pair, Part
from polyfuse.testing import examples, rules
from polyfuse.testing.rules import require, require_same, require_skill, rule, untouched

_SHAPE = "score must return finite samples x classes."
_ENROL = "per_class must name every array with a row a class, and fit_class return those rows."


def check_classifier(
    classifier: type[Classifier] | str,
    *,
    settings: Mapping[str, Any] | None = None,
    data: TrainingData | None = None,
) -> None:
    """Check a classifier, given as a class or as typed on the command line.

    It is tried on samples of many frames and on the rows of a table. It may refuse one of the
    two by raising `DataError` or `UsageError` from `fit`.

    Args:
        settings: Arguments for its constructor.
        data: Classes that it can tell apart, to use in place of both.
    """
    part = rules.part_to_check("classifier", classifier, settings)
    forms = [data] if data else list(_forms(part.new()))
    refusals = [_check_form(part, form) for form in forms]
    with rule("Give the check data=TrainingData(...) that it accepts."):
        require(part, None in refusals, f"refused all the data: {refusals[0]}")


def _forms(classifier: Classifier) -> Iterator[TrainingData]:
    least = classifier.least_frames()
    frames = examples.frame_data(least)
    yield frames
    yield examples.row_data(least, classifier.reads_labels())
    if classifier.uses_background:
        others = examples.frame_data(least, seed=3)
        yield replace(frames, background=others)
        yield replace(frames, copies=others)


def _check_form(part: Part[Classifier], data: TrainingData) -> str | None:
    """Run every check on one form of data, or return why the classifier refuses that form."""
    with rule("fit must learn from any TrainingData, or refuse it with DataError."):
        try:
            classifier = rules.fitted(part, data)
        except (DataError, UsageError) as refusal:
            return str(refusal)

    def scores(frames: Frames, by: Classifier = classifier) -> Floats:
        return _scores(part, by, frames, len(data.classes))

    with rule(_SHAPE):
        found = scores(data.frames)
        rules.check_batches(part, len(found), lambda some: scores(data.frames.take(some)))
    with rule("Higher scores must be better, with columns in the order of data.classes."):
        require_skill(part, found, data.labels, "does not know its own training samples")
    rules.check_repeatable(part, classifier, data, lambda each: scores(data.frames, each))
    _check_probabilities(part, classifier, found, data)
    _check_overlaps(part, classifier, data)
    _check_awkward(part, classifier, data)
    if classifier.can_enroll():
        _check_enrolment(part, classifier, data)
    return None


def _scores(part: Part[Classifier], classifier: Classifier, frames: Frames, classes: int) -> Floats:
    with untouched(part, frames), part.blamed():
        return part.checked(classifier.score(frames), (len(frames), classes), "scores").copy()


def _shares(part: Part[Classifier], classifier: Classifier, scores: Floats) -> Floats:
    with part.blamed():
        shares = classifier.probabilities(scores.astype(np.float64))
    shares = part.checked(shares, scores.shape, "probabilities")
    is_sound = (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, atol=1e-4)
    require(part, is_sound, "returned probabilities that are negative or do not sum to one")
    return shares


def _check_probabilities(
    part: Part[Classifier], classifier: Classifier, scores: Floats, data: TrainingData
) -> None:
    with rule("probabilities must turn each row of scores into shares, the best the largest."):
        shares = _shares(part, classifier, scores)
        require_skill(part, shares, data.labels, "gives the wrong classes the most probability")
        rules.check_batches(part, len(scores), lambda some: _shares(part, classifier, scores[some]))


def _check_overlaps(part: Part[Classifier], classifier: Classifier, data: TrainingData) -> None:
    length = int(data.frames.counts.min())
    if length < 2:
        return
    starts = np.arange(4) * (length // 2)
    starts = starts[starts + length <= len(data.frames.values)]
    sliding = Frames(data.frames.values[: starts[-1] + length], starts, starts + length)
    with rule("Sliding segments share frames: sample i is values[starts[i]:stops[i]]."):
        apart, together = (
            _scores(part, classifier, frames, len(data.classes))
            for frames in (Frames.stack(list(sliding)), sliding)
        )
        require_same(part, apart, together, "scores overlapping samples differently")


def _check_awkward(part: Part[Classifier], classifier: Classifier, data: TrainingData) -> None:
    first = next(iter(data.frames))
    classes = len(data.classes)
    samples = {"one frame": first[:1], "all zeros": first * 0, "far from every class": first * 100}
    for what, values in samples.items():
        with rule(f"The sample was {what}. {_SHAPE}"), suppress(DataError):
            scores = _scores(part, classifier, Frames.stack([values]), classes)
            if what != "all zeros" or not data.columns:  # In a table, that may say "no class".
                _shares(part, classifier, scores)
    flat = data.frames.values.copy()
    flat[:, 0] = 0
    constant = replace(data, frames=replace(data.frames, values=flat))
    remedy = "One dimension was constant in training. Put a floor under spreads."
    with rule(remedy), suppress(DataError):
        _scores(part, rules.fitted(part, constant), constant.frames, classes)


def _check_enrolment(part: Part[Classifier], classifier: Classifier, data: TrainingData) -> None:
    """Forget the first class and enrol it again, which moves it to the end."""
    count = len(data.classes)
    values = data.by_class()[0]
    feature: Any = None  # Enrolling starts from frames, so it needs no extractor.
    member = Member(Pair(part, feature), classifier, data.classes)
    with rule(_ENROL):
        for name in classifier.per_class:
            rows = np.shape(classifier.state().get(name, 0))[:1]
            require(part, rows == (count,), f"has no array {name} with a row for each class")
        fewer = member.without(data.classes[0])
        _scores(part, fewer.classifier, data.frames, count - 1)
        with untouched(part, values):
            again = fewer.enrolled({data.classes[0]: values})
        scores = np.roll(_scores(part, again.classifier, data.frames, count), 1, axis=1)
        require_skill(part, scores, data.labels, "confuses the classes after enrolling")
        require(part, 0 in scores[data.labels == 0].argmax(axis=1), "misses an enrolled class")
    if classifier.extends_classes:
        _check_extending(part, classifier, data)


def _check_extending(part: Part[Classifier], classifier: Classifier, data: TrainingData) -> None:
    values = data.by_class()[0]
    known = {name: classifier.state()[name][1] for name in classifier.per_class}
    with rule("With extends_classes, fit_class must add to `known`."):
        with untouched(part, known), part.blamed():
            fresh, extended = (classifier.fit_class(values, each) for each in (None, known))
        differs = any(not np.array_equal(fresh[name], extended[name]) for name in known)
        require(part, differs, "ignores what was known of a class")
