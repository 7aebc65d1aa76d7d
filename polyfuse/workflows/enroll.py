"""Adds a speaker, or more speech for one, without the old recordings."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from polyfuse.core.errors import DataError, StoreError, UsageError, listing
from polyfuse.datasets.loading import AnyPath, Inputs, normal_label
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.kinds import kind_of
from polyfuse.parallel import Workers, alone
from polyfuse.speakers.enrolment import Doubts, doubts_about, own_recordings
from polyfuse.storage.database import Store
from polyfuse.storage.models import Origin, StoredModel, read_origin, save_model, stored_model
from polyfuse.storage.premises import OutdatedError
from polyfuse.storage.runs import Split
from polyfuse.training.enrolling import extracted, with_class
from polyfuse.training.plan import Plan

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
    paths: Inputs,
    *,
    rate: int | None = None,
    force: bool = False,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> Enrolled:
    """Store a new version of a model that has learnt these recordings as `speaker`.

    `paths` are recordings, folders or manifests. Of a manifest that names speakers, only this
    speaker's rows are used. More audio for a speaker must sound like them, unless `force` is given.
    """
    workers = Workers(jobs)
    database = Store(store)
    speaker = _valid_name(speaker)
    stored = stored_model(database, name, encoder)
    dataset = kind_of(stored.model).to_enrol(speaker, paths, channel, rate)
    was_enrolled = speaker in stored.model.classes
    while True:
        # If someone else enrols meanwhile, start from their version, so that both are kept.
        with suppress(OutdatedError):
            enrolled = _enroll(database, stored, dataset, workers, force, "@" not in name)
            break
        stored = stored_model(database, name, encoder)
        if was_enrolled and speaker not in stored.model.classes:
            raise StoreError(f"{speaker} was forgotten meanwhile, and is not enrolled again.")
    if enrolled.sounds_like:
        log.warning("This sounds like %s, who is already enrolled.", enrolled.sounds_like)
    if enrolled.two_voices:
        log.warning(
            "This sounds like two people. Enrol only the stretches where %s speaks.", speaker
        )
    return enrolled


def _enroll(
    store: Store,
    stored: StoredModel,
    dataset: Dataset,
    workers: Workers,
    force: bool,
    is_newest: bool,
) -> Enrolled:
    [speaker] = dataset.classes
    model = stored.model
    kind = kind_of(model)
    origin = read_origin(store, stored.ref)
    plan = replace(Plan.of_model(model), recipe_name=origin.recipe)
    _require_enrollable(stored, origin, dataset)
    plan.require_few_classes(len({*model.classes, speaker}), f"With {speaker}, {stored.ref}")
    store.require_writable()

    dataset, block = extracted(kind, dataset, workers)
    if shared := kind.first_shared(dataset, origin.samples("train")):
        raise DataError(
            f"{shared[0].name} is already enrolled, as {shared[1].label}. Leave it out."
        )
    has_speech = kind.are_voices and len(block.units) > 0
    if has_speech and speaker in model.classes and not force:
        dataset, block = alone(own_recordings, model, dataset, block)
    updated = alone(with_class, model, speaker, block)
    doubts = Doubts(None, False)
    if has_speech:
        doubts = alone(doubts_about, model, speaker, block, {s.label for s in origin.enrolled()})

    splits = [*origin.splits, Split("train", dataset)]
    settings = {"command": origin.command, "enrolled_into": str(stored.ref)}
    run = plan.run("enroll", updated.classes, splits, **settings)
    ref, _ = save_model(store, stored.ref.name, updated, run, stored if is_newest else None)
    seconds = round(float(block.units.column("speech").sum()), 1)
    return Enrolled(ref.name, ref.version, speaker, speaker not in model.classes, seconds, *doubts)


def _valid_name(speaker: str) -> str:
    if not speaker.strip() or not speaker.isprintable():
        raise UsageError(f"{speaker!r} cannot be a name. Use printable text.")
    return normal_label(speaker.strip())


def _require_enrollable(stored: StoredModel, origin: Origin, dataset: Dataset) -> None:
    model = stored.model
    nouns = dataset.nouns
    obstacles = model.obstacles_to_enrolling()
    what = f"enrol {nouns.labels}"
    if not obstacles and dataset.classes[0] in model.classes:
        obstacles = [m.pair.name for m in model.members if not m.classifier.extends_classes]
        what = f"add {nouns.evidence} to a {nouns.label}"
    if obstacles:
        raise UsageError(
            f"{stored.ref} cannot {what}, because of {listing(obstacles, most=3)}. "
            f"Add the new samples to its data, and run: {origin.command}"
        )
