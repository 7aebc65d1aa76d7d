"""Removes a speaker from a model, or models and runs from the store."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.verification.normalisation import LEAST_CLASSES
from polyfuse.datasets.loading import AnyPath, normal_label
from polyfuse.extraction.kinds import kind_of
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, read_origin, stored_model
from polyfuse.storage.names import find_versions
from polyfuse.storage.removal import delete_stored, holders_of, purge, versions_naming


@dataclass(frozen=True)
class Forgotten:
    """What was purged, and what of the speaker is left."""

    name: str
    speaker: str
    versions: list[int]
    #: Parameters that are nobody's own, but which the speaker's audio may have helped to shape.
    shared: list[str]
    #: Other models that have a speaker of this name, and other runs that list their recordings.
    other_models: list[str]
    other_runs: list[int]


def forget(
    name: str, speaker: str, *, encoder: AnyPath | None = None, store: AnyPath | None = None
) -> Forgotten:
    """Purge a speaker's parameters, opinions and records from every version of a model."""
    if "@" in name:
        raise UsageError("Forgetting covers every version. Give the name without @.")
    database = Store(store)
    speaker = normal_label(speaker)
    with database.reading() as connection:
        find_versions(connection, name)
    if not (naming := versions_naming(database, name, speaker)):
        raise DataError(f"No version of {name} has {speaker}. See the view `classes`.")
    refs = [ref for ref in holders_of(database, speaker).models if ref.name == name]
    versions = [stored_model(database, str(ref), encoder) for ref in refs]
    for stored in versions:
        _require_forgettable(database, stored, speaker)
    database.require_writable()
    cleaned = [StoredModel(each.ref, each.model.without(speaker)) for each in versions]
    purge(database, name, speaker, cleaned)

    members = [member for stored in versions for member in stored.model.members]
    shared = [*dict.fromkeys(filter(None, (member.classifier.shares for member in members)))]
    shared.append("the combiner's parameters, the thresholds, and the overall rates of past runs")
    left = holders_of(database, speaker)
    return Forgotten(name, speaker, naming, shared, list(map(str, left.models)), left.runs)


def delete(
    name: str | None = None,
    *,
    runs: Iterable[int] | None = None,
    cache: bool = False,
    store: AnyPath | None = None,
) -> list[str]:
    """Delete for good, all or nothing, and give the space back. Returns what was deleted.

    `name` is `NAME` for every version or `NAME@2`, with its results. `runs` are those that made no
    model, as of `compare` and `evaluate`. `cache` is all the work that was kept for reuse.
    """
    numbers = list(dict.fromkeys(runs or ()))
    if name is None and not numbers and not cache:
        raise UsageError("Say what to delete: a model's name, --run or --cache.")
    versions = delete_stored(Store(store), name, numbers, cache)
    return [*versions, *(f"run {number}" for number in numbers), *["the reusable work"] * cache]


def _require_forgettable(store: Store, stored: StoredModel, speaker: str) -> None:
    model = stored.model
    ref = stored.ref
    nouns = kind_of(model).nouns
    obstacles = model.obstacles_to_enrolling()
    if (
        len(model.classes) < LEAST_CLASSES[model.verifier.normaliser.method]
        or len(model.classes) == 1
    ):
        obstacles = obstacles or [f"the few {nouns.labels} that would remain"]
    if obstacles:
        raise UsageError(
            f"{ref} cannot forget a {nouns.label}, because of {listing(obstacles, most=3)}. "
            f"Remove {speaker} from its data, and run: polyfuse delete {shlex.quote(str(ref))} "
            f"&& {read_origin(store, ref).command}"
        )
