"""Has members score the units that the store does not already hold their opinions of."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, or_raised
from polyfuse.core.keys import key_of
from polyfuse.core.members import Member
from polyfuse.core.model import Model
from polyfuse.core.parts import Part, features_of
from polyfuse.core.scoring import Scoring, join_rows
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.storage.state import pack
from polyfuse.workflows.bank import Clips
from polyfuse.workflows.batches import MOST_TASKS, over_files
from polyfuse.workflows.lab import Lab, Unsaved
from polyfuse.workflows.listening import Heard, listen
from polyfuse.workflows.tasks import score_batch
from polyfuse.workflows.units import Units

# A member travels with each of its tasks, so more classes than this get longer tasks.
_FEW_CLASSES = 50
_LONGEST = 20
_MOST_SCORES = 500_000_000


def score(lab: Lab, members: Sequence[Member], units: Units) -> Scoring:
    """Return the members' output on some units."""
    _require_room(members, len(units), units.dataset)
    keys = [_key(member, units.key) for member in members]
    found = lab.found(keys)
    missing = {key: member for key, member in zip(keys, members, strict=True) if key not in found}
    for key, opinions in _scored(lab, missing, units):
        found[key] = opinions
        lab.keep("opinions", [*missing[key].classes, *units.dataset.classes], key, opinions)
    scores, evidence = map(np.stack, zip(*(found[key] for key in keys), strict=True))
    summaries = _summaries(lab, units) if lab.plan.uses_summaries else {}
    return units.pooled(Scoring(scores, evidence, summaries))


def score_as_decoded(lab: Lab, model: Model, dataset: Dataset) -> None:
    """Do ahead what `score` will need for a dataset's clips, keeping none of their features."""
    _require_room(model.members, len(dataset), dataset)
    clips_key = lab.clips_key(dataset)
    keys = [_key(member, clips_key) for member in model.members]
    if len(lab.found([clips_key, *keys])) == len({clips_key, *keys}):
        return
    task = partial(_heard, model)
    heard = dict(over_files(lab.workers, task, dataset.samples, "Scoring", MOST_TASKS))
    clips = Clips.of([heard[sample].clips for sample in dataset.samples])
    scoring = Scoring.join([heard[sample].scoring for sample in dataset.samples])
    lab.unsaved.append(Unsaved("clips", dataset.classes, clips_key, vars(clips)))
    for key, *opinions in zip(keys, scoring.scores, scoring.evidence, strict=True):
        lab.unsaved.append(Unsaved("opinions", [*model.classes, *dataset.classes], key, opinions))
    for feature in (each for each in model.features if each.name in scoring.summaries):
        key, means = key_of(feature.key, clips_key), scoring.summaries[feature.name]
        lab.unsaved.append(Unsaved("summaries", dataset.classes, key, means))


def _heard(model: Model, samples: Sequence[Sample]) -> list[Heard]:
    return [or_raised(found) for found in listen(model, samples)]


def _require_room(members: Sequence[Member], samples: int, dataset: Dataset) -> None:
    if (scores := len(members) * samples * len(members[0].classes)) > _MOST_SCORES:
        raise DataError(
            f"{dataset.source} would give {scores:,} scores (members x samples x classes), and a "
            f"run holds at most {_MOST_SCORES:,}. Measure on less of it."
        )


def _scored(
    lab: Lab, members: dict[str, Member], units: Units
) -> Iterator[tuple[str, list[Floats]]]:
    """Yield each member's key, with its scores and its evidence."""
    classes = max((len(member.classes) for member in members.values()), default=0)
    scale = min(max(classes // _FEW_CLASSES, 1), _LONGEST)
    features = features_of(member.pair for member in members.values())
    batches = {feature.name: units.batches(lab.bank, feature, scale) for feature in features}
    own = {key: batches[member.pair.feature.name] for key, member in members.items()}
    tasks = ((member, fetch()) for key, member in members.items() for fetch in own[key])
    count, here = sum(map(len, own.values())), lab.is_small(units.dataset)
    done = iter(lab.workers.map(score_batch, tasks, "Scoring", count=count, here=here))
    for key in members:
        yield key, list(map(np.concatenate, zip(*islice(done, len(own[key])), strict=True)))
    next(done, None)  # Lets the workers and the progress bar finish.


def _summaries(lab: Lab, units: Units) -> dict[str, Floats]:
    features = {key_of(f.key, units.key): f for f in features_of(lab.plan.pairs)}
    found = lab.found(features)
    for key in features.keys() - found.keys():
        found[key] = _means(lab, units, features[key])
        lab.keep("summaries", units.dataset.classes, key, found[key])
    return {feature.name: found[key] for key, feature in features.items()}


def _means(lab: Lab, units: Units, feature: Part[Extractor]) -> Floats:
    means = [fetch().means() for fetch in units.batches(lab.bank, feature)]
    return join_rows(means).astype(np.float32)


def _key(member: Member, units: str) -> str:
    """A member is hashed by its fitted state, which holds whatever shaped it."""
    state = hashlib.sha256(pack(member.classifier.state())).hexdigest()
    return key_of(member.pair.classifier.key, member.pair.feature.key, state, units)
