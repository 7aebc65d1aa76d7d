"""Stores a model as the next version of its name, and says what the version before had more."""

import logging
import os
import shlex
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from polyfuse.core.errors import PolyfuseError, listing
from polyfuse.core.model import Model
from polyfuse.datasets.checks import Copies
from polyfuse.datasets.folders import visible
from polyfuse.datasets.samples import Sample
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.models import read_origin, save_model
from polyfuse.storage.names import ModelRef, find_versions
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run
from polyfuse.training.options import command_line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """A stored model, how it was tuned, and its held-out results on the tuning data."""

    name: str
    version: int
    classes: tuple[str, ...]
    tuning: str
    results: list[Result]


def save_trained(cache: Cache, name: str, model: Model, run: Run) -> Trained:
    cache.flush()
    store = cache.store
    ref, number = save_model(store, name, model, run)
    with suppress(PolyfuseError):  # Trouble with an earlier version is no fault of this one.
        _report_dropped(store, ref, run)
    results = read_results(store, number)
    return Trained(name, ref.version, model.classes, run.settings["tuning"], results)


def _report_dropped(store: Store, ref: ModelRef, run: Run) -> None:
    """Name those who came by `enroll`, unless what they were enrolled from is in the new data."""
    with store.reading() as connection:
        versions = find_versions(connection, ref.name)
    if not (earlier := [each for each in versions if each.version < ref.version]):
        return
    if not (enrolled := read_origin(store, earlier[-1]).enrolled()):
        return
    used = Copies(sample for split in run.splits for sample in split.dataset.samples)
    dropped = defaultdict(list)
    for sample in enrolled:
        if not used.of(sample):
            dropped[sample.label].append(sample)
    if dropped:
        log.warning(
            "%s lacks what was enrolled into %s for %s. To bring it back, run: %s",
            ref,
            earlier[-1],
            listing(dropped, most=len(dropped)),
            " && ".join(_enroll_command(store, ref, *each) for each in dropped.items()),
        )


def _enroll_command(store: Store, ref: ModelRef, label: str, samples: list[Sample]) -> str:
    """Rows, Kaldi's utterances, audio in memory and files that have moved have no path to give."""
    are_files = all(os.path.isfile(sample.path) for sample in samples)  # noqa: PTH113 - never raises
    arguments = [label, *(_paths(samples) if are_files else ["PATH"])]
    elsewhere = store.path if store.path != Store().path else None
    if any(argument.startswith("-") for argument in arguments):
        return f"{command_line('enroll', ref.name, store=elsewhere)} -- {shlex.join(arguments)}"
    return command_line("enroll", ref.name, *arguments, store=elsewhere)


def _paths(samples: list[Sample]) -> list[str]:
    """Name their folder, if it has these samples and nothing else."""
    names = [sample.name for sample in samples]
    folder = samples[0].path.parent
    return [str(folder)] if {*map(str, visible(folder))} == {*names} else names
