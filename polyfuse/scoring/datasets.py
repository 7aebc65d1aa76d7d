"""Has members score a labelled dataset, unless the store already holds their scores of it."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member
from polyfuse.core.model import Model
from polyfuse.core.parts import Part, features_of
from polyfuse.core.scoring import Scoring, join_rows
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.inventory import Inventory, keep_inventory, stored_inventory
from polyfuse.extraction.kind import Pass
from polyfuse.scoring.cases import Cases
from polyfuse.scoring.scored import Scored
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.cache import Cache
from polyfuse.storage.state import pack

# A member travels with each of its tasks, so more classes than this get longer tasks.
_FEW_CLASSES = 50
_LONGEST = 20
_MOST_SCORES = 500_000_000


def score_cases(
    work: Workspace, members: Sequence[Member], cases: Cases, with_summaries: bool
) -> Scoring:
    """Score with members that are being trained, on features that the run keeps anyway."""
    _require_room(members, len(cases), cases.dataset)
    keys = _Keys(members, cases.key, with_summaries)
    found = work.cache.get(keys.all())
    missing = {key: member for key, member in keys.members.items() if key not in found}
    if keys.all() - found.keys():
        work.features.extract([cases.dataset])
    summaries = (
        (key, _means(work, cases, feature))
        for key, feature in keys.features.items()
        if key not in found
    )
    for key, value in chain(_member_scores(work, missing, cases), summaries):
        found[key] = value
        keys.keep(work.cache, cases.dataset, work.features.inventory(cases.dataset), {key: value})
        work.cache.flush()  # So that a run that is stopped carries on from here.
    return cases.pooled(keys.scoring(found))


def score_as_read(work: Workspace, model: Model, dataset: Dataset) -> tuple[Inventory, Scoring]:
    """Score every unit with a finished model, as `identify` does, keeping no features."""
    _require_room(model.members, len(dataset), dataset)
    keys = _Keys(model.members, work.kind.key_for(dataset), model.fusion.combiner.uses_summaries)
    found = work.cache.get(keys.all())
    if found.keys() == keys.all() and (stored := stored_inventory(work.cache, work.kind, dataset)):
        return stored, keys.scoring(found)
    inventory, scoring = _read_and_scored(work, model, dataset)
    keep_inventory(work.cache, work.kind, dataset, inventory)
    rows = zip(keys.in_order, scoring.scores, scoring.evidence, strict=True)
    new: dict[str, Any] = {key: scores for key, *scores in rows}
    new |= {key: scoring.summaries[feature.name] for key, feature in keys.features.items()}
    keys.keep(work.cache, dataset, inventory, new)
    return inventory, scoring


class _Keys:
    """The keys under which the store holds the parts of one `Scoring`."""

    def __init__(self, members: Sequence[Member], cases: str, with_summaries: bool) -> None:
        self.in_order = [key_of(_fitted_key(member), cases) for member in members]
        self.members = dict(zip(self.in_order, members, strict=True))
        summarised = features_of(member.pair for member in members) if with_summaries else []
        self.features: dict[str, Part[Extractor]] = {key_of(f.key, cases): f for f in summarised}

    def all(self) -> set[str]:
        return {*self.members, *self.features}

    def keep(
        self, cache: Cache, dataset: Dataset, inventory: Inventory, new: dict[str, Any]
    ) -> None:
        """Other features may read a sample that these could not, so such scores are not kept."""
        for key, value in () if inventory.errors else new.items():
            member = self.members.get(key)
            classes = [*(member.classes if member else ()), *dataset.classes]
            cache.put_later("opinions" if member else "summaries", classes, key, value)

    def scoring(self, found: dict[str, Any]) -> Scoring:
        scores, evidence = map(np.stack, zip(*(found[key] for key in self.in_order), strict=True))
        summaries = {f.name: np.asarray(found[key]) for key, f in self.features.items()}
        return Scoring(scores, evidence, summaries)


def _fitted_key(member: Member) -> str:
    """A member is hashed by its fitted state, which holds whatever shaped it."""
    state = hashlib.sha256(pack(member.classifier.state())).hexdigest()
    return key_of(member.pair.classifier.key, member.pair.feature.key, state)


def _require_room(members: Sequence[Member], samples: int, dataset: Dataset) -> None:
    if (scores := len(members) * samples * len(members[0].classes)) > _MOST_SCORES:
        raise DataError(
            f"{dataset.source} would give {scores:,} scores (members x samples x classes), and a "
            f"run holds at most {_MOST_SCORES:,}. Measure on less of it."
        )


def _member_scores(
    work: Workspace, members: dict[str, Member], cases: Cases
) -> Iterator[tuple[str, list[Floats]]]:
    """Yield each member's key, with its scores and its evidence."""
    classes = max((len(member.classes) for member in members.values()), default=0)
    scale = min(max(classes // _FEW_CLASSES, 1), _LONGEST)
    features = features_of(member.pair for member in members.values())
    fetches = {feature.name: cases.fetches(work.features, feature, scale) for feature in features}
    own = {key: fetches[member.pair.feature.name] for key, member in members.items()}
    done = work.workers.map(
        Member.scores_and_evidence,
        ((member, fetch()) for key, member in members.items() for fetch in own[key]),
        "Scoring",
        count=sum(map(len, own.values())),
        here=len(cases.dataset) < work.kind.few_samples,
    )
    done = iter(done)
    for key in members:
        yield key, list(map(np.concatenate, zip(*islice(done, len(own[key])), strict=True)))
    next(done, None)  # Lets the workers and the progress bar finish.


def _means(work: Workspace, cases: Cases, feature: Part[Extractor]) -> Floats:
    fetches = cases.fetches(work.features, feature, 1)
    return join_rows([fetch().means() for fetch in fetches]).astype(np.float32)


def _read_and_scored(work: Workspace, model: Model, dataset: Dataset) -> tuple[Inventory, Scoring]:
    how = Pass(work.workers, "Scoring", len(model.classes), with_content=True)
    found = work.kind.map(partial(Scored.of, model), dataset.samples, how)
    inventory, scored = Inventory.gathered(found)
    if not scored:
        inventory.require_readable(dataset)
    return inventory, Scoring.join([each.scoring for each in scored])
