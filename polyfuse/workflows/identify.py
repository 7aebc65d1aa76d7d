"""Names the speaker of each recording."""

import logging

from polyfuse.core.errors import listing
from polyfuse.datasets.loading import AnyPath, Inputs
from polyfuse.extraction.kinds import kind_of
from polyfuse.parallel import Workers
from polyfuse.scoring.identification import Identification, Question, identify_samples
from polyfuse.storage.database import Store
from polyfuse.storage.models import stored_model

log = logging.getLogger(__name__)


def identify(
    name: str,
    paths: Inputs,
    *,
    rate: int | None = None,
    top: int = 3,
    closed_set: bool = False,
    false_accept: float | None = None,
    explain: bool = False,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> list[Identification]:
    """Name the speaker of each recording, alone and whole. The store is only read.

    `paths` are recordings, folders, manifests, or folders of tables; or bytes, binary files,
    arrays at `rate` Hz, or DataFrames, as a loaded model takes them. Someone who was never
    enrolled is `unknown`, all but `false_accept` percent of the time, unless `closed_set` is
    given. A recording that cannot be decoded, or lacks much of the model's band, is `unreadable`,
    and the rest are still identified. `channel` picks one side of a call, counted from 1.
    """
    workers = Workers(jobs)
    model = stored_model(Store(store), name, encoder).model
    question = Question(model.test_for_strangers(closed_set, false_accept), top, explain)
    found = identify_samples(model, kind_of(model).listed(paths, channel, rate), question, workers)
    if mixed := [each.sample for each in found if each.voices]:
        log.warning(
            "Several voices in %s. --timeline says who speaks when.", listing(mixed, most=3)
        )
    return found
