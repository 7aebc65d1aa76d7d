"""Chooses a combiner by its out-of-fold errors, and the simpler one where those are too close."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from polyfuse.core.arrays import Bools, Ints
from polyfuse.core.components import Combiner
from polyfuse.core.errors import PluginError, UsageError
from polyfuse.core.fusion import NO_FOLD, out_of_fold
from polyfuse.core.opinions import TuningData
from polyfuse.core.parts import Part, find_part
from polyfuse.core.registry import Registry

# These bound the time: samples, opinions (members x samples x classes) and folds.
_MOST_SAMPLES = 10_000
_MOST_OPINIONS = 2_000_000
_MOST_FOLDS = 3
# Learning something for each class is tried only with few classes, and several groups of each.
_MOST_CLASSES = 50
_LEAST_GROUPS = 5


def choose_combiner(registry: Registry, data: TuningData, folds: Ints) -> Part[Combiner]:
    """Return the simplest combiner that is not clearly worse than the one with fewest errors."""
    data, folds = _sample(data, folds)
    parts = sorted(combiners_to_try(registry, data)[0], key=lambda part: part.component.rank())
    if parts and len(np.unique(folds)) < 2:
        return parts[0]
    tried = list(_errors(parts, data, folds))
    if not tried:
        raise PluginError("No combiner could be chosen for this data. Name one.")
    fewest = min((wrong for _, wrong in tried), key=np.count_nonzero)
    close = [each for each in tried if not clearly_worse(each[1], fewest, data.groups)]
    return min(close, key=lambda each: (each[0].component.rank(), each[1].sum()))[0]


def clearly_worse(wrong: Bools, rival: Bools, groups: Ints) -> bool:
    """Say whether errors exceed a rival's on the same samples by two standard errors.

    If the two were as good, each group's difference would as likely have had the other sign.
    """
    places = np.unique(groups, return_inverse=True)[1]
    differences = np.bincount(places, weights=wrong.astype(float) - rival)
    return bool(differences.sum() > 2 * np.linalg.norm(differences))


def _sample(data: TuningData, folds: Ints) -> tuple[TuningData, Ints]:
    members, _, classes = data.opinions.probabilities.shape
    most = min(_MOST_SAMPLES, max(_MOST_OPINIONS // (members * classes), 1000))
    kept = np.sort(data.rng().permutation(np.flatnonzero(folds != NO_FOLD))[:most])
    return data.take(kept), np.unique(folds[kept], return_inverse=True)[1] % _MOST_FOLDS


def combiners_to_try(
    registry: Registry, data: TuningData
) -> tuple[list[Part[Combiner]], list[Part[Combiner]]]:
    """Return the combiners that suit the data, and those that would need more of each class."""
    by_class = can_learn_classes(data)
    has_summaries = set(data.opinions.features) <= set(data.opinions.summaries)
    suited: list[Part[Combiner]] = []
    others: list[Part[Combiner]] = []
    for name in sorted(registry.names("combiner")):
        # A plugin that is broken, or needs a setting, must not stop a run that did not name it.
        with suppress(PluginError, UsageError):
            part = find_part(registry, "combiner", name)
            combiner = part.new()
            if combiner.complexity is None or (combiner.uses_summaries and not has_summaries):
                continue
            with part.blamed():
                (suited if by_class or not combiner.depends_on_classes() else others).append(part)
    return suited, others


def can_learn_classes(data: TuningData) -> bool:
    classes = len(data.opinions.classes)
    of_groups = np.unique(np.stack([data.truth, data.groups]), axis=1)[0]
    groups = np.bincount(of_groups, minlength=classes)
    return classes <= _MOST_CLASSES and bool(np.median(groups) >= _LEAST_GROUPS)


def _errors(
    parts: list[Part[Combiner]], data: TuningData, folds: Ints
) -> Iterator[tuple[Part[Combiner], Bools]]:
    for part in parts:
        with suppress(PluginError):
            yield part, out_of_fold(part, data, folds).best != data.truth
