"""Says who speaks when in long recordings."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from polyfuse.core.errors import StoreError
from polyfuse.core.keys import key_of
from polyfuse.core.model import Model
from polyfuse.datasets.loading import AnyPath, Inputs, digest_of
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.parallel import Workers
from polyfuse.scoring.turns import timeline_kind, turns_of
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, stored_model
from polyfuse.storage.timelines import Turn, read_keys, read_turns, save_turns

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timeline(Iterator[Turn]):
    """Turns as they come, with the samples and labels that may appear in them."""

    samples: Sequence[Sample]
    labels: Sequence[str]
    with_samples: Iterator[tuple[Sample, Turn]]

    def __next__(self) -> Turn:
        _, turn = next(self.with_samples)
        return turn


def timeline(
    name: str,
    paths: Inputs,
    *,
    rate: int | None = None,
    closed_set: bool = False,
    false_accept: float | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> Timeline:
    """Yield each recording's turns as it is finished, and store them.

    Recordings that were done before, and have not changed, are read back from the store. Those
    held in memory have no name to be found by, and are not stored.
    """
    workers = Workers(jobs)
    database = Store(store)
    stored = stored_model(database, name, encoder)
    model = stored.model
    samples = list(dict.fromkeys(timeline_kind(model).listed(paths, channel, rate)))
    threshold = model.test_for_strangers(closed_set, false_accept)
    turns = _stream(database, stored, samples, threshold, workers, fresh)
    return Timeline(samples, model.classes, turns)


def _stream(
    store: Store,
    stored: StoredModel,
    samples: Sequence[Sample],
    threshold: float | None,
    workers: Workers,
    fresh: bool,
) -> Iterator[tuple[Sample, Turn]]:
    known = {} if fresh else read_keys(store, stored.ref)
    can_save = any(sample.sound is None for sample in samples) and _can_save(store)
    keys = _keys(stored.model, samples, threshold)
    # Two Kaldi folders may use one id, and then each sample's turns replace the other's.
    namesakes = Counter(sample.name for sample in samples)
    missing = {s for s in samples if known.get(s.name) != keys[s] or namesakes[s.name] > 1}
    tasks = [(sample, threshold) for sample in samples if sample in missing]
    done = iter(workers.map(partial(turns_of, stored.model), tasks, "Listening"))
    for sample in samples:
        turns = next(done) if sample in missing else read_turns(store, stored.ref, sample.name)
        if sample in missing and can_save and not (turns[0].error or sample.sound):
            save_turns(store, stored.ref, keys[sample], turns)
        yield from ((sample, turn) for turn in turns)
    next(done, None)  # Lets the progress bar finish.


def _keys(model: Model, samples: Sequence[Sample], threshold: float | None) -> dict[Sample, str]:
    kind = timeline_kind(model)
    parts = [(member.pair.classifier.key, member.pair.feature.key) for member in model.members]
    digest = cache(digest_of)
    datasets = (Dataset("", (replace(s, digest=digest(s.origin)),)) for s in samples)
    keys = (key_of(kind.key_for(dataset), parts, threshold) for dataset in datasets)
    return dict(zip(samples, keys, strict=True))


def _can_save(store: Store) -> bool:
    try:
        store.require_writable()
    except StoreError:
        log.warning("The store %s is read-only, so the timeline is not kept.", store.path)
        return False
    return True
