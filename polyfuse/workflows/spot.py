"""Enrols recordings for the length of one command, as VoxCeleb's trial lists need."""

from collections.abc import Sequence
from functools import partial

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.model import Model
from polyfuse.core.verification.verifier import Verifier
from polyfuse.datasets.samples import Sample
from polyfuse.storage.models import StoredModel
from polyfuse.workflows.batches import MOST_TASKS, in_batches, map_batches
from polyfuse.workflows.extraction import Extracted, Extraction, stack
from polyfuse.workflows.workers import Workers, alone


def enrolled_on_the_spot(
    stored: StoredModel, samples: Sequence[Sample], workers: Workers
) -> tuple[Model, Verifier, list[int | DataError | None]]:
    """Return a model with a class for each sample, its verifier, and each sample's class.

    A sample that has no class gets the reason why it is unreadable, or None for too little speech.
    """
    model, verifier = stored.model, stored.model.spot_verifier
    if verifier is None:
        tied = listing(m.pair.name for m in model.members if not m.classifier.can_enroll())
        raise UsageError(
            f"{stored.ref} cannot enrol a recording on the spot, because of {tied}. "
            "Use the default or the neural recipe, or a list of `SPEAKER PATH` trials."
        )
    extraction = Extraction.of(model.features, model.recipe)
    batches = in_batches(samples, MOST_TASKS)
    places: list[int | DataError | None] = []
    for batch in map_batches(workers, extraction.whole, batches, "Enrolling"):
        new: dict[str, dict[str, Floats]] = {}
        for found in batch:
            frames = None if isinstance(found, DataError) else usable_frames(model, found)
            place = len(model.classes) + len(new)
            places.append(
                found if isinstance(found, DataError) else None if frames is None else place
            )
            if frames is not None:
                new[spot_label(place)] = frames
        model = alone(partial(model.enrolled, as_guests=True), new)
    return model, verifier, places


def usable_frames(model: Model, clips: Sequence[Extracted]) -> dict[str, Floats] | None:
    """Return some clips' frames by feature name, if there are enough for every member."""
    frames = {feature.name: stack(feature, clips).values for feature in model.features}
    enough = (
        len(frames[m.pair.feature.name]) >= m.classifier.least_frames() for m in model.members
    )
    return frames if all(enough) else None


def spot_label(number: int) -> str:
    """Make a label that no folder or manifest can have."""
    return f"\0{number}"
