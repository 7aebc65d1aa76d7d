"""Has members score a labelled dataset, unless the store already holds their scores of it."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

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
from polyfuse.extraction.kind import Wanted
from polyfuse.scoring.cases import Cases
from polyfuse.scoring.scored import Scored
from polyfuse.scoring.workspace import Workspace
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
    for key, scores in _member_scores(work, missing, cases):
        found[key] = scores
        work.cache.put("opinions", [*missing[key].classes, *cases.dataset.classes], key, scores)
    for key in keys.features.keys() - found.keys():
        fetches = cases.fetches(work.features, keys.features[key], 1)
        found[key] = join_rows([fetch().means() for fetch in fetches]).astype(np.float32)
        work.cache.put("summaries", cases.dataset.classes, key, found[key])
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
    if not inventory.errors:
        for key, *scores in zip(keys.in_order, scoring.scores, scoring.evidence, strict=True):
            work.cache.put_later("opinions", [*model.classes, *dataset.classes], key, scores)
        for key, feature in keys.features.items():
            work.cache.put_later("summaries", dataset.classes, key, scoring.summaries[feature.name])
    return inventory, scoring


class _Keys:
    """The keys under which the store holds the parts of one `Scoring`."""

    def __init__(self, members: Sequence[Member], units: str, with_summaries: bool) -> None:
        self.in_order = [key_of(_fitted_key(member), units) for member in members]
        self.members = dict(zip(self.in_order, members, strict=True))
        summarised = features_of(member.pair for member in members) if with_summaries else []
        self.features: dict[str, Part[Extractor]] = {key_of(f.key, units): f for f in summarised}

    def all(self) -> set[str]:
        return {*self.members, *self.features}

    def scoring(self, found: dict[str, Floats | list[Floats]]) -> Scoring:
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


def _read_and_scored(work: Workspace, model: Model, dataset: Dataset) -> tuple[Inventory, Scoring]:
    wanted = Wanted("Scoring", scores=len(model.classes), content=True)
    found = work.kind.spread(partial(Scored.of, model), dataset.samples, wanted, work.workers)
    inventory, scored = Inventory.gathered(found)
    if not scored:
        inventory.require_readable(dataset)
    return inventory, Scoring.join([each.scoring for each in scored])
