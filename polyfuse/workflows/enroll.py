"""Adds a speaker, or more speech for one, without the old recordings."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, UsageError, listing, or_raised
from polyfuse.core.members import require_enough_frames
from polyfuse.core.model import Model
from polyfuse.core.parts import takes_rows
from polyfuse.core.registry import Registry
from polyfuse.datasets import checks
from polyfuse.datasets.loading import (
    AnyPath,
    Source,
    dataset_of,
    existing_paths,
    listed_samples,
    normal_label,
)
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.database import Store
from polyfuse.storage.models import (
    Origin,
    OutdatedError,
    StoredModel,
    load_model,
    read_origin,
    save_model,
)
from polyfuse.storage.runs import Run, Split
from polyfuse.workflows.batches import over_files
from polyfuse.workflows.extraction import Extracted, Extraction, stack
from polyfuse.workflows.likeness import doubts
from polyfuse.workflows.plans import Plan
from polyfuse.workflows.rows import row_frames
from polyfuse.workflows.workers import Workers, alone

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enrolled:
    """The new version of a model, and any doubts about the audio that went into it."""

    name: str
    version: int
    speaker: str
    is_new: bool
    seconds: float
    #: Another enrolled speaker whom the audio sounds like.
    sounds_like: str | None
    two_voices: bool


def enroll(
    name: str,
    speaker: str,
    paths: AnyPath | Iterable[AnyPath],
    *,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> Enrolled:
    """Store a new version of a model that has learnt these recordings as `speaker`.

    `paths` are recordings, folders or manifests. Of a manifest that names speakers, only this
    speaker's rows are used.
    """
    registry, database, workers = Registry(encoder), Store(store), Workers(jobs)
    speaker = _valid_speaker(speaker)
    dataset = None
    while True:
        # If someone else enrols meanwhile, start from their version, so that both are kept.
        with suppress(OutdatedError):
            stored = load_model(database, name, registry)
            is_table = takes_rows(stored.model.features)
            dataset = dataset or (
                _rows_of(speaker, paths) if is_table else _speech_of(speaker, paths, channel)
            )
            enrolled = _enroll(
                database,
                Plan.of_model(registry, stored.model),
                workers,
                stored,
                dataset,
                "@" not in name,
            )
            break
    if enrolled.sounds_like:
        log.warning("This sounds like %s, who is already enrolled.", enrolled.sounds_like)
    if enrolled.two_voices:
        log.warning(
            "This sounds like two people. Enrol only the stretches where %s speaks.", speaker
        )
    return enrolled


def _enroll(
    store: Store,
    plan: Plan,
    workers: Workers,
    stored: StoredModel,
    dataset: Dataset,
    is_newest: bool,
) -> Enrolled:
    [speaker] = dataset.classes
    model, origin = stored.model, read_origin(store, stored.ref)
    _require_enrollable(stored, origin, speaker)
    plan.require_few_classes(len({*model.classes, speaker}), f"With {speaker}, {stored.ref}")
    if shared := checks.first_shared(dataset.samples, origin.samples("train")):
        raise DataError(
            f"{shared[0].name} is already enrolled, as {shared[1].label}. Leave it out."
        )
    store.require_writable()

    if dataset.is_table:
        clips, frames = [], {f.name: row_frames(dataset.samples, f).values for f in model.features}
    else:
        clips = _extracted(Extraction.of(model.features, model.recipe), dataset, workers)
        frames = {feature.name: stack(feature, clips).values for feature in model.features}
    updated = alone(_learn, model, speaker, frames)
    alike, mixed = alone(doubts, model, speaker, clips)
    splits = [*origin.splits, Split("train", dataset)]
    settings = plan.settings(command=origin.command, enrolled_into=str(stored.ref))
    run = Run("enroll", updated.classes, splits, settings, plan.packages(), origin.recipe)
    ref, _ = save_model(store, stored.ref.name, updated, run, stored if is_newest else None)
    seconds = round(sum(each.clip.speech for each in clips), 1)
    return Enrolled(
        ref.name, ref.version, speaker, speaker not in model.classes, seconds, alike, mixed
    )


def _extracted(extraction: Extraction, dataset: Dataset, workers: Workers) -> list[Extracted]:
    found = dict(over_files(workers, extraction.whole, dataset.samples, "Extracting features"))
    return [clip for sample in dataset.samples for clip in or_raised(found[sample])]


def _learn(model: Model, speaker: str, frames: dict[str, Floats]) -> Model:
    for member in model.members:
        count = len(frames[member.pair.feature.name])
        require_enough_frames(member.pair, {speaker: count}, "what was given")
    rng, most = np.random.default_rng(0), model.recipe.frames_per_class
    capped = {
        n: v if len(v) <= most else rng.choice(v, most, replace=False) for n, v in frames.items()
    }
    return model.enrolled({speaker: capped})


def _rows_of(label: str, paths: AnyPath | Iterable[AnyPath]) -> Dataset:
    folder, *more = existing_paths(paths)
    source = Source(folder)
    if more or source.table is None:
        raise UsageError("This model reads tables. Give one folder of them, with its labels.csv.")
    if not (rows := source.dataset("train").of_classes({label})):
        raise DataError(f"{folder} has no rows labelled {label}.")
    return rows


def _valid_speaker(speaker: str) -> str:
    if not speaker.strip() or not speaker.isprintable():
        raise UsageError(f"{speaker!r} cannot name a speaker. Use printable text.")
    return normal_label(speaker.strip())


def _speech_of(speaker: str, paths: AnyPath | Iterable[AnyPath], channel: int | None) -> Dataset:
    listed = listed_samples(paths, splits=["train"], channel=channel)
    own = [replace(s, label=speaker) for s in listed if normal_label(s.label) in ("", speaker)]
    if not own:
        others = listing(sorted({sample.label for sample in listed}))
        raise DataError(f"The manifest has no rows for {speaker}, only for: {others}.")
    return dataset_of(own, "enroll")


def _require_enrollable(stored: StoredModel, origin: Origin, speaker: str) -> None:
    model = stored.model
    obstacles, what = model.obstacles_to_enrolling(), "enrol speakers"
    if not obstacles and speaker in model.classes:
        obstacles = [m.pair.name for m in model.members if not m.classifier.extends_classes]
        what = "add speech to a speaker"
    if obstacles:
        raise UsageError(
            f"{stored.ref} cannot {what}, because of {listing(obstacles, most=3)}. "
            f"Add the new samples to its data, and run: {origin.command}"
        )
