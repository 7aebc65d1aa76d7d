"""Says who speaks when in long recordings."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from polyfuse.core.errors import DataError, StoreError
from polyfuse.core.keys import file_digest, key_of, source_key
from polyfuse.core.model import Model
from polyfuse.core.registry import Registry
from polyfuse.core.timeline import UNKNOWN, stretches
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath, listed_samples
from polyfuse.datasets.samples import Sample
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, load_model
from polyfuse.storage.timelines import Turn, read_keys, read_turns, save_turns
from polyfuse.workflows.listening import listen, require_files
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)

_HOP_SECONDS = 0.5
_SWITCH_COST = 2.0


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
    paths: AnyPath | Iterable[AnyPath],
    *,
    closed_set: bool = False,
    false_accept: float | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
    fresh: bool = False,
) -> Timeline:
    """Yield each recording's turns as it is finished, and store them.

    Recordings that were done before, and have not changed, are read back from the store.
    """
    workers, rate, database = Workers(jobs), valid_rate(false_accept), Store(store)
    stored = load_model(database, name, Registry(encoder))
    model = stored.model
    require_files(model)
    samples = list(dict.fromkeys(listed_samples(paths, channel=channel)))
    threshold = model.stranger_threshold(rate) if model.is_open_set(closed_set, rate) else None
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
    known, can_save = {} if fresh else read_keys(store, stored.ref), _can_save(store)
    keys = {sample: _key(stored.model, sample, threshold) for sample in samples}
    # Two Kaldi folders may use one id, and then each sample's turns replace the other's.
    namesakes = Counter(sample.name for sample in samples)
    missing = {s for s in samples if known.get(s.name) != keys[s] or namesakes[s.name] > 1}
    tasks = [(sample, threshold) for sample in samples if sample in missing]
    done = iter(workers.map(partial(_turns, stored.model), tasks, "Listening"))
    for sample in samples:
        turns = next(done) if sample in missing else read_turns(store, stored.ref, sample.name)
        if sample in missing and can_save and not turns[0].error:
            save_turns(store, stored.ref, keys[sample], turns)
        yield from ((sample, turn) for turn in turns)
    next(done, None)  # Lets the progress bar finish.


def _turns(model: Model, sample: Sample, threshold: float | None) -> list[Turn]:
    [heard] = listen(model, [sample], _HOP_SECONDS)
    if isinstance(heard, DataError):
        return [Turn(sample.name, None, None, None, "unreadable", str(heard))]
    turns = [
        Turn(sample.name, start, end, None, "unknown")
        if speaker == UNKNOWN
        else Turn(sample.name, start, end, model.classes[speaker], None)
        for start, end, speaker in stretches(
            heard.clips, model.llrs(heard.scoring), threshold, _SWITCH_COST
        )
    ]
    return turns or [Turn(sample.name, None, None, None, "no-speech")]


def _key(model: Model, sample: Sample, threshold: float | None) -> str:
    code = [source_key(member.pair.classifier.component) for member in model.members]
    with suppress(OSError, ValueError):  # Reading the file will say what is wrong with it.
        return key_of(file_digest(sample.path), threshold, code, [f.key for f in model.features])
    return ""


def _can_save(store: Store) -> bool:
    try:
        store.require_writable()
    except StoreError:
        log.warning("The store %s is read-only, so the timeline is not kept.", store.path)
        return False
    return True
