"""Names the speaker of each recording."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polyfuse.core.arrays import Floats, normalise
from polyfuse.core.decision import REASONS, Winners, ranking
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.model import Model, only_known
from polyfuse.core.opinions import REJECTED, Opinions
from polyfuse.core.parts import takes_rows
from polyfuse.core.registry import Registry
from polyfuse.core.scoring import Scoring
from polyfuse.core.timeline import UNKNOWN, stretches
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath, existing_paths, listed_samples
from polyfuse.datasets.samples import Sample
from polyfuse.storage.database import Store
from polyfuse.storage.models import load_model
from polyfuse.workflows.batches import MOST_TASKS, in_batches, map_batches
from polyfuse.workflows.listening import Heard, listen
from polyfuse.workflows.rows import scored_rows
from polyfuse.workflows.workers import Workers, alone

log = logging.getLogger(__name__)


# A voice must last this long, and changes must be this clear, before a recording has several.
_LEAST_VOICE_SECONDS = 3
_SWITCH_COST = 8.0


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


def identify(
    name: str,
    paths: AnyPath | Iterable[AnyPath],
    *,
    top: int = 3,
    closed_set: bool = False,
    false_accept: float | None = None,
    explain: bool = False,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> list[Identification]:
    """Name the speaker of each recording, alone and whole. The store is only read.

    `paths` are recordings, folders, manifests, or folders of tables. Someone who was never
    enrolled is `unknown`, all but `false_accept` percent of the time, unless `closed_set` is
    given. A recording that cannot be decoded, or lacks much of the model's band, is `unreadable`,
    and the rest are still identified. `channel` picks one side of a call, counted from 1.
    """
    if top < 1:
        raise UsageError("--top must be at least 1.")
    workers, rate, places = Workers(jobs), valid_rate(false_accept), existing_paths(paths)
    model = load_model(Store(store), name, Registry(encoder)).model
    threshold = model.stranger_threshold(rate) if model.is_open_set(closed_set, rate) else None
    identifier = _Identifier(model, threshold, top, explain)
    if takes_rows(model.features):
        batches = scored_rows(model, places, workers)
        return [each for batch in batches for each in alone(identifier.decide, *batch)]
    any_file = all(feature.component.input == "path" for feature in model.features)
    samples = listed_samples(places, any_file=any_file, channel=channel)
    done = map_batches(workers, identifier.files, in_batches(samples, MOST_TASKS), "Identifying")
    found = [each for batch in done for each in batch]
    if mixed := [each.sample for each in found if each.voices]:
        log.warning(
            "Several voices in %s. --timeline says who speaks when.", listing(mixed, most=3)
        )
    return found


@dataclass(frozen=True)
class _Identifier:
    model: Model
    stranger_threshold: float | None
    top: int
    explain: bool

    def files(self, samples: Sequence[Sample]) -> list[Identification]:
        return [
            Identification(sample.name, reason="unreadable", error=str(heard))
            if isinstance(heard, DataError)
            else replace(self.decide([sample], heard.whole())[0], voices=self._voices(heard))
            for sample, heard in zip(samples, listen(self.model, samples), strict=True)
        ]

    def decide(self, samples: Sequence[Sample], scoring: Scoring) -> list[Identification]:
        model = self.model
        opinions = model.opinions(scoring)
        support, llrs = model.fusion.support(opinions), model.llrs(scoring)
        winners = Winners.of(support, opinions, model.fusion.combiner.strict)
        if self.stranger_threshold is not None:
            winners = only_known(winners, llrs, self.stranger_threshold)
        reasons = [REASONS[number] for number in winners.reasons(model.threshold)]
        rows = zip(samples, reasons, self._candidates(opinions, support, llrs), strict=True)
        return [
            Identification(sample.name, reason=reason)
            if reason == "no-speech"
            else Identification(
                sample.name,
                None if reason else candidates[0].label,
                reason,
                candidates,
                members=self._members(opinions.take(slice(at, at + 1))) if self.explain else [],
            )
            for at, (sample, reason, candidates) in enumerate(rows)
        ]

    def _candidates(
        self, opinions: Opinions, support: Floats, llrs: Floats
    ) -> list[list[Candidate]]:
        best = ranking(support, opinions.mean_probabilities())[:, : self.top]
        columns = np.stack([support, normalise(support.clip(min=0)), llrs], axis=2)
        figures = np.take_along_axis(columns, best[:, :, None], axis=1).tolist()
        return [
            [Candidate(opinions.classes[k], *each) for k, each in zip(classes, row, strict=True)]
            for classes, row in zip(best.tolist(), figures, strict=True)
        ]

    def _voices(self, heard: Heard) -> list[str | None]:
        if len(heard.clips) < 3:
            return []
        seconds: Counter[int] = Counter()
        for start, end, speaker in stretches(
            heard.clips, self.model.llrs(heard.scoring), self.stranger_threshold, _SWITCH_COST
        ):
            seconds[speaker] += round(end - start)
        speakers = [k for k, total in seconds.most_common() if total >= _LEAST_VOICE_SECONDS]
        names = [None if k == UNKNOWN else self.model.classes[k] for k in speakers]
        return names if len(names) > 1 else []

    def _members(self, opinions: Opinions) -> list[MemberOpinion]:
        with self.model.fusion.part.blamed():
            weights = self.model.fusion.combiner.weights(opinions)
        return [
            _opinion(
                member.pair.name, opinions, at, None if weights is None else float(weights[at, 0])
            )
            for at, member in enumerate(self.model.members)
        ]


def _opinion(pair: str, opinions: Opinions, member: int, weight: float | None) -> MemberOpinion:
    """Describe a member's view of the first sample."""
    if not opinions.seen[member, 0]:
        return MemberOpinion(pair, None, None, None, None, weight)
    scores, shares = opinions.scores[member, 0], opinions.probabilities[member, 0]
    best, said = shares.argmax(), opinions.labels[member, 0]
    label = None if said == REJECTED else opinions.classes[said]
    return MemberOpinion(
        pair, label, opinions.classes[best], float(scores[best]), float(shares[best]), weight
    )
