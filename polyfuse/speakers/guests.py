"""Enrols recordings for the length of one command, as VoxCeleb's trial lists need."""

from collections.abc import Sequence
from itertools import islice

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.model import Model
from polyfuse.datasets.samples import Sample
from polyfuse.extraction.kind import Extracted, Pass
from polyfuse.extraction.kinds import kind_of
from polyfuse.extraction.units import Block
from polyfuse.parallel import Workers, alone

# Each addition copies the model, and waiting recordings hold their features.
_MOST_ADDITIONS = 32


def with_guests(
    model: Model, owner: str, samples: Sequence[Sample], workers: Workers
) -> tuple[Model, list[int | DataError | None]]:
    """Return a model with a class for each sample, and each sample's class.

    A sample that has no class gets the reason why it is unreadable, or None for too little speech.
    `owner` is what messages call the model.
    """
    if model.guest_verifier is None:
        tied = listing(m.pair.name for m in model.members if not m.classifier.can_enroll())
        raise UsageError(
            f"{owner} cannot enrol a recording on the spot, because of {tied}. "
            "Use the default or the neural recipe, or a list of `SPEAKER PATH` trials."
        )
    classes: list[int | DataError | None] = [None] * len(samples)
    found = kind_of(model).map(Extracted.whole, samples, Pass(workers, "Enrolling"))
    while batch := list(islice(found, max(len(samples) // _MOST_ADDITIONS, 8))):
        new: dict[str, dict[str, Floats]] = {}
        for [place], result, _ in batch:
            if isinstance(result, DataError):
                classes[place] = result
            elif frames := usable_frames(model, result):
                classes[place] = len(model.classes) + len(new)
                new[guest_label(place)] = frames
        model = alone(model.with_guests, new)
    return model, classes


def usable_frames(model: Model, block: Block) -> dict[str, Floats] | None:
    """Return a block's frames by feature name, if there are enough for every member."""
    frames = {name: each.values for name, each in block.frames.items()}
    enough = (
        len(frames[m.pair.feature.name]) >= m.classifier.least_frames() for m in model.members
    )
    return frames if all(enough) else None


def guest_label(number: int) -> str:
    """Make a label that no folder or manifest can have."""
    return f"\0{number}"
