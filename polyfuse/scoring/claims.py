"""Tests claims that samples are of certain classes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from polyfuse.core.errors import DataError, listing, suggestion
from polyfuse.core.model import Model
from polyfuse.datasets.loading import normal_label
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.text import normal
from polyfuse.extraction.kind import Extracted, Pass
from polyfuse.extraction.kinds import kind_of
from polyfuse.parallel import Workers
from polyfuse.scoring.decision import Decision
from polyfuse.scoring.scored import Scored


@dataclass(frozen=True)
class Verification:
    """One trial. `score` is a log-likelihood ratio, or None for a `reason`."""

    speaker: str
    sample: str
    score: float | None = None
    accepted: bool = False
    #: `no-speech` or `unreadable`.
    reason: str | None = None
    #: What the trial list says is true, if it does.
    target: bool | None = None
    #: Why a recording is unreadable.
    error: str | None = None


class Claim(NamedTuple):
    """That a sample is of a class. The names are as the user wrote them."""

    speaker: str
    sample_name: str
    sample: Sample
    #: The class; or, for one that could not be enrolled, why it was unreadable, or None.
    claimed: int | DataError | None
    target: bool | None = None


def claims_of(model: Model, owner: str, label: str, samples: Sequence[Sample]) -> list[Claim]:
    """Claim each sample for one class. `owner` is what messages call the model."""
    claimed = required_classes(model, owner, [label])[label]
    return [Claim(label, sample.name, sample, claimed) for sample in samples]


def required_classes(model: Model, owner: str, labels: Sequence[str]) -> dict[str, int]:
    places = known_classes(model, labels)
    if unknown := [label for label in labels if label not in places]:
        raise DataError(no_such_class(model, owner, unknown))
    return places


def no_such_class(model: Model, owner: str, unknown: Sequence[str]) -> str:
    advice = suggestion(unknown[0], model.classes)
    return f"{owner} has no {kind_of(model).nouns.label} {listing(unknown, most=3)}. {advice}"


def known_classes(model: Model, labels: Sequence[str]) -> dict[str, int]:
    """Return the class of each label that has one. A name that only looks alike comes second."""
    places = {
        label: place
        for spellings in (normal(model.classes), model.classes)
        for place, label in enumerate(spellings)
    }
    exact = [normal_label(label) for label in labels]
    found = [places.get(a, places.get(b)) for a, b in zip(exact, normal(exact), strict=True)]
    return {label: place for label, place in zip(labels, found, strict=True) if place is not None}


def verify_claims(
    model: Model, claims: Sequence[Claim], threshold: float, workers: Workers | None = None
) -> list[Verification]:
    """Score each sample once, however many claims there are to it."""
    claimed: dict[Sample, dict[int, None]] = defaultdict(dict)
    for claim in claims:
        if isinstance(claim.claimed, int):
            claimed[claim.sample][claim.claimed] = None
    samples = list(claimed)
    function = partial(_llrs, model, [tuple(classes) for classes in claimed.values()])
    how = Pass(workers, "Verifying", len(model.classes))
    llrs: dict[Sample, dict[int, float] | DataError] = {}
    for places, result, _ in kind_of(model).map(function, samples, how):
        for at, place in enumerate(places):
            llrs[samples[place]] = result if isinstance(result, DataError) else result[at]
    return [_verification(claim, llrs.get(claim.sample, {}), threshold) for claim in claims]


def _llrs(
    model: Model, claimed: list[tuple[int, ...]], extracted: Extracted
) -> list[dict[int, float]]:
    llrs = Decision(model, Scored.of(model, extracted).whole()).llrs
    both = zip(llrs, extracted.places, strict=True)
    return [{k: float(row[k]) for k in claimed[place]} for row, place in both]


def _verification(
    claim: Claim, llrs: dict[int, float] | DataError, threshold: float
) -> Verification:
    trial = partial(Verification, claim.speaker, claim.sample_name, target=claim.target)
    if isinstance(claim.claimed, DataError):
        return trial(reason="unreadable", error=str(claim.claimed))
    if isinstance(llrs, DataError):
        return trial(reason="unreadable", error=str(llrs))
    if claim.claimed is None or math.isnan(score := llrs[claim.claimed]):
        return trial(reason="no-speech")
    return trial(score=score, accepted=score > threshold)
