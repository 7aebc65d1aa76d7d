"""Turns a trial list into claims: to enrolled speakers, or to recordings enrolled as guests."""

from polyfuse.core.errors import DataError
from polyfuse.core.model import Model
from polyfuse.datasets.loading import normal_label
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.trial_samples import Recordings
from polyfuse.datasets.trials import TrialList
from polyfuse.extraction.kinds import kind_of
from polyfuse.parallel import Workers
from polyfuse.scoring.claims import Claim, known_classes, no_such_class, required_classes
from polyfuse.speakers.guests import with_guests


def listed_claims(
    model: Model, owner: str, listed: TrialList, recordings: Recordings, workers: Workers
) -> tuple[Model, list[Claim]]:
    """Return the model with any guests, and the claims. `owner` is what messages call it."""
    kind_of(model).require_files()
    speakers, tested = (list(dict.fromkeys(side)) for side in zip(*listed.trials, strict=True))
    samples = recordings.named(tested)
    claimed: dict[str, int | DataError | None]
    renamed = {}
    if guests := _guests(model, owner, listed, speakers, recordings):
        model, classes = with_guests(model, owner, guests, workers)
        claimed = dict(zip(speakers, classes, strict=True))
    else:
        places = required_classes(model, owner, speakers)
        claimed = dict(places)
        names = {speaker: model.classes[place] for speaker, place in places.items()}
        renamed = {spelt: name for spelt, name in names.items() if normal_label(spelt) != name}
    return model, [
        Claim(renamed.get(speaker, speaker), name, samples[name], claimed[speaker], target)
        for (speaker, name), target in zip(listed.trials, listed.values, strict=True)
    ]


def _guests(
    model: Model, owner: str, listed: TrialList, speakers: list[str], recordings: Recordings
) -> list[Sample]:
    """Return the recordings to enrol on the spot, unless the list claims enrolled speakers."""
    if not listed.value_first and known_classes(model, speakers):
        return []
    try:
        return list(recordings.named(speakers).values())
    except DataError as error:
        if listed.value_first:
            raise
        cause = no_such_class(model, owner, speakers)
        raise DataError(f"{cause} If recordings are meant: {error}") from None
