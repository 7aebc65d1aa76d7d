"""Names the speaker of each recording."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from polyfuse.core.arrays import normalise
from polyfuse.core.decision import Winners, ranking
from polyfuse.core.errors import DataError, UsageError
from polyfuse.core.model import Model
from polyfuse.core.registry import Registry
from polyfuse.datasets.loading import AnyPath, unlabelled_samples
from polyfuse.datasets.samples import Sample
from polyfuse.storage.database import Store
from polyfuse.storage.models import load_model
from polyfuse.workflows.extraction import LEAST_BATCHES, Extracted, extract_batch, in_batches, stack
from polyfuse.workflows.workers import Workers


@dataclass(frozen=True)
class Candidate:
    """A class, the combiner's support for it, and that support as a share of all."""

    label: str
    score: float
    probability: float


@dataclass(frozen=True)
class Identification:
    """The answer for one recording: a label, or the reason why there is none."""

    sample: str
    label: str | None = None
    reason: Literal["unsure", "no-speech", "unreadable"] | None = None
    candidates: list[Candidate] = field(default_factory=list)
    #: Why the recording is unreadable.
    error: str | None = None


def identify(
    name: str,
    paths: AnyPath | Iterable[AnyPath],
    *,
    top: int = 3,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> list[Identification]:
    """Name the speaker of each recording, alone and whole. The store is only read.

    `paths` are recordings, folders or manifests. One that cannot be decoded is reported as
    `unreadable`, and the rest are still identified.
    """
    if top < 1:
        raise UsageError("--top must be at least 1.")
    workers = Workers(jobs)
    samples = unlabelled_samples([paths] if isinstance(paths, str | os.PathLike) else paths)
    model = load_model(Store(store), name, Registry()).model
    tasks = [(model, batch, top) for batch in in_batches(samples)]
    done = workers.map(_identify_batch, tasks, "Identifying", LEAST_BATCHES)
    return [found for batch in done for found in batch]


def _identify_batch(model: Model, samples: Sequence[Sample], top: int) -> list[Identification]:
    both = list(zip(samples, extract_batch(samples, model.features), strict=True))
    readable = [(sample, found) for sample, found in both if not isinstance(found, DataError)]
    answers = iter(_decide(model, readable, top) if readable else [])
    return [
        Identification(sample.name, reason="unreadable", error=str(found))
        if isinstance(found, DataError)
        else next(answers)
        for sample, found in both
    ]


def _decide(model: Model, batch: list[tuple[Sample, Extracted]], top: int) -> list[Identification]:
    frames = {f.name: stack(f, [found[f.name] for _, found in batch]) for f in model.features}
    opinions = model.opinions(frames)
    support, tiebreak = model.fusion.support(opinions), opinions.mean_probabilities()
    accepted = Winners.of(support, tiebreak, model.fusion.combiner.strict).accepted(model.threshold)
    shares, best = normalise(support.clip(min=0)), ranking(support, tiebreak)[:, :top]
    answers = []
    for row, (sample, _) in enumerate(batch):
        candidates = [
            Candidate(model.classes[k], float(support[row, k]), float(shares[row, k]))
            for k in best[row]
        ]
        if not opinions.seen[:, row].any():
            answers.append(Identification(sample.name, reason="no-speech"))
        elif accepted[row]:
            answers.append(Identification(sample.name, candidates[0].label, None, candidates))
        else:
            answers.append(Identification(sample.name, None, "unsure", candidates))
    return answers
