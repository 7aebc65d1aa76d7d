"""Names samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from polyfuse.core.arrays import Floats, Ints, normalise
from polyfuse.core.decision import REASONS, ranking
from polyfuse.core.errors import DataError, UsageError
from polyfuse.core.model import Model
from polyfuse.core.opinions import REJECTED, Opinions
from polyfuse.datasets.samples import Sample
from polyfuse.extraction.kind import Extracted, Pass
from polyfuse.extraction.kinds import kind_of
from polyfuse.parallel import Workers
from polyfuse.scoring.decision import Decision
from polyfuse.scoring.scored import Scored
from polyfuse.scoring.turns import several_voices


@dataclass(frozen=True)
class Candidate:
    """A class and the combiner's support for it, also as a share of the support for all classes.

    `llr` is the log-likelihood ratio of this class against someone else, as `verify` gives it.
    """

    label: str
    score: float
    probability: float
    llr: float


@dataclass(frozen=True)
class MemberOpinion:
    """One member's best class, and its say in the answer if the combiner has weights."""

    pair: str
    label: str | None
    best: str | None
    score: float | None
    probability: float | None
    weight: float | None


@dataclass(frozen=True)
class Identification:
    """The answer for one recording: a label, or the reason why there is none."""

    sample: str
    label: str | None = None
    #: `unsure`, `unknown`, `no-speech` or `unreadable`.
    reason: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    #: If several people speak, who they are, most heard first; None is someone unknown.
    voices: list[str | None] = field(default_factory=list)
    #: Filled in by `explain`.
    members: list[MemberOpinion] = field(default_factory=list)
    #: Why the recording is unreadable.
    error: str | None = None


@dataclass(frozen=True)
class Question:
    """What is asked about each sample."""

    stranger_threshold: float | None
    top: int = 3
    explain: bool = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise UsageError("--top must be at least 1.")


class _Answers(NamedTuple):
    """The answers for some samples. Arrays come back from a worker much faster than objects."""

    reasons: Ints
    #: Samples x candidates.
    classes: Ints
    #: Samples x (score, probability, LLR) x candidates.
    figures: Floats
    voices: list[str | None]
    #: For each sample, if they were asked for.
    members: list[list[MemberOpinion]]


def identify_samples(
    model: Model, samples: Sequence[Sample], question: Question, workers: Workers | None = None
) -> list[Identification]:
    how = Pass(workers, "Identifying", len(model.classes))
    found: dict[int, Identification] = {}
    for done in kind_of(model).map(partial(_answers, model, question), samples, how):
        names = [samples[place].name for place in done.places]
        found.update(zip(done.places, _described(model, names, done.result), strict=True))
    return [found[place] for place in range(len(samples))]


def _answers(model: Model, question: Question, extracted: Extracted) -> _Answers:
    scored = Scored.of(model, extracted)
    decision = Decision(model, scored.whole(), question.stranger_threshold)
    support = decision.support
    best = ranking(support, decision.opinions.mean_probabilities())[:, : question.top]
    figures = np.stack([support, normalise(support.clip(min=0)), decision.llrs], axis=1)
    return _Answers(
        decision.winners.reasons(model.threshold),
        best,
        np.take_along_axis(figures, best[:, None], axis=2),
        several_voices(model, scored, question.stranger_threshold),
        _members(model, decision.opinions) if question.explain else [],
    )


def _described(
    model: Model, names: list[str], answers: _Answers | DataError
) -> list[Identification]:
    if isinstance(answers, DataError):
        return [Identification(name, reason="unreadable", error=str(answers)) for name in names]
    found = []
    classes = model.classes
    labels = ([classes[k] for k in row] for row in answers.classes.tolist())
    members = answers.members or [[] for _ in names]
    rows = zip(
        names, answers.reasons.tolist(), labels, answers.figures.tolist(), members, strict=True
    )
    for name, number, best, figures, opinions in rows:
        if (reason := REASONS[number]) == "no-speech":
            found.append(Identification(name, reason=reason))
            continue
        candidates = list(map(Candidate, best, *figures))
        label = None if reason else best[0]
        found.append(Identification(name, label, reason, candidates, [*answers.voices], opinions))
    return found


def _members(model: Model, opinions: Opinions) -> list[list[MemberOpinion]]:
    with model.fusion.part.blamed():
        weights = model.fusion.combiner.weights(opinions)
    return [
        [
            _opinion(member.pair.name, opinions, (at, sample), weights)
            for at, member in enumerate(model.members)
        ]
        for sample in range(len(opinions))
    ]


def _opinion(
    pair: str, opinions: Opinions, place: tuple[int, int], weights: Floats | None
) -> MemberOpinion:
    """Describe the opinion at a place, which is a member and a sample."""
    weight = None if weights is None else float(weights[place])
    if not opinions.evidence[place]:
        return MemberOpinion(pair, None, None, None, None, weight)
    best = opinions.probabilities[place].argmax()
    said = opinions.labels[place]
    return MemberOpinion(
        pair,
        label=None if said == REJECTED else opinions.classes[said],
        best=opinions.classes[best],
        score=float(opinions.scores[place][best]),
        probability=float(opinions.probabilities[place][best]),
        weight=weight,
    )
