"""Leaves out recordings that are not their speaker's, and points out one person under two names."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.errors import listing
from polyfuse.core.frames import TrainingData
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member
from polyfuse.core.scoring import Scoring, seen_scores
from polyfuse.core.syntax import alternatives
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.scoring.workspace import Workspace
from polyfuse.speakers.misfiled import (
    deal_clips,
    held_out_scores,
    likeness_of,
    misfiled,
    same_people,
)
from polyfuse.training.corpus import Corpus
from polyfuse.training.members import fit_members, member_keys
from polyfuse.training.plan import Plan

log = logging.getLogger(__name__)

# These keep the cost in step with the data. Speakers are compared in runs of neighbouring names.
_MOST_MEMBERS = 8
_MOST_CLIPS_A_RECORDING = 8
_MOST_SPEAKERS = 200


def screened(work: Workspace, plan: Plan, corpus: Corpus) -> Corpus:
    """Only members that add speech to a speaker can enrol everyone afresh at little cost."""
    texts = [alternatives(text)[0] for text in plan.recipe.pairs]
    able = [text for text in texts if plan.by_text[text].classifier.component.extends_classes]
    if not (work.kind.are_voices and able):
        return corpus
    plan = plan.only(able[:_MOST_MEMBERS])
    samples = [*corpus.train.samples, *(corpus.tune.samples if corpus.tune else ())]
    pool = replace(corpus.train, samples=tuple(sorted(samples, key=lambda sample: sample.label)))
    key = key_of("screening", member_keys(work, plan, corpus), pool.key)
    if (found := work.cache.get([key]).get(key)) is None:
        found = _findings(work, plan, corpus, pool)
        work.cache.put("screening", pool.classes, key, found)
    for a, b in found["same"]:
        log.warning("%s and %s sound like one person. If they are, give them one name.", a, b)
    wrong = {pool.samples[place]: owner for place, owner in found["misfiled"]}
    corpus = replace(corpus, same_people=tuple(map(tuple, found["same"])))
    return corpus.changed(lambda dataset: _without(dataset, wrong))


def _findings(work: Workspace, plan: Plan, corpus: Corpus, pool: Dataset) -> dict[str, list[Any]]:
    [members] = fit_members(work, plan, corpus, [corpus.train])
    members = [member for member in members if member.classifier.can_enroll()]
    work.features.extract([pool])
    labels = pool.labels(pool.classes)
    runs = labels * -(-len(pool.classes) // _MOST_SPEAKERS) // len(pool.classes)
    found: dict[str, list[Any]] = {"misfiled": [], "same": []}
    for places in np.split(np.arange(len(pool)), np.flatnonzero(np.diff(runs)) + 1):
        names = pool.classes[labels[places[0]] : labels[places[-1]] + 1]
        own = labels[places] - labels[places[0]]
        scores, seconds = _scores(work, plan, members, pool, places, own, names)
        if (likeness := likeness_of(scores, own)) is not None:
            found["same"] += [(names[a], names[b]) for a, b in same_people(likeness, own)]
            for at, owner in misfiled(likeness, own, seconds).items():
                found["misfiled"].append((int(places[at]), None if owner is None else names[owner]))
    return found


def _scores(
    work: Workspace,
    plan: Plan,
    members: Sequence[Member],
    pool: Dataset,
    places: Ints,
    labels: Ints,
    names: tuple[str, ...],
) -> tuple[Floats, Floats]:
    """Return members x recordings x speakers for some recordings, and the speech that was used."""
    units = work.features.units(pool)
    numbers = _evenly_spaced(units.owners, places)
    clips = units.take(numbers)
    owners = clips.owners - places[0]
    folds = deal_clips(owners, labels)
    if not members or (folds < 0).all():
        return np.zeros((0, len(places), len(names))), np.zeros(len(places))

    def task(member: Member) -> tuple[Any, ...]:
        frames = work.features.frames(pool, member.pair.feature, numbers)
        data = TrainingData(frames, labels[owners], names, plan.seed or 0)
        return member, data, folds, plan.recipe.frames_per_class

    tasks = map(task, members)
    done = work.workers.map(held_out_scores, tasks, "Checking speakers", count=len(members))
    scores = np.stack(list(done))
    scoring = Scoring(np.nan_to_num(scores), np.isfinite(scores).all(axis=2), {})
    pooled = seen_scores(scoring.pooled(owners, clips.weights, len(places)))
    return pooled, np.bincount(owners, clips.weights, len(places))


def _evenly_spaced(owners: Ints, samples: Ints) -> Ints:
    """Return the numbers of a few clips of each of some consecutive recordings."""
    numbers = np.arange(*owners.searchsorted([samples[0], samples[-1] + 1]))
    first, last = (owners.searchsorted(owners[numbers], side) for side in ("left", "right"))
    return np.asarray(
        numbers[(numbers - first) % -((first - last) // _MOST_CLIPS_A_RECORDING) == 0]
    )


def _without(dataset: Dataset, wrong: dict[Sample, str | None]) -> Dataset:
    """A speaker loses recordings only if most of theirs in this role remain."""
    counts = Counter(sample.label for sample in dataset.samples)
    odd = Counter(sample.label for sample in dataset.samples if sample in wrong)
    dropped = {
        s: wrong[s] for s in dataset.samples if s in wrong and 2 * odd[s.label] < counts[s.label]
    }
    if not dropped:
        return dataset
    reasons = [
        f"{s.name} (not {s.label}{f', but {owner}' if owner else ''})"
        for s, owner in dropped.items()
    ]
    log.warning(
        "Left out, as they do not sound like their speaker: %s. --keep-all uses them all the same.",
        listing(reasons, most=len(reasons)),
    )
    return replace(dataset, samples=tuple(s for s in dataset.samples if s not in dropped))
