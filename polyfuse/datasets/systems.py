"""Tells which new score file is which system's, from the files' names and their scores."""

from collections.abc import Sequence
from itertools import combinations, product
from os.path import commonprefix
from pathlib import PureWindowsPath

import numpy as np

from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError
from polyfuse.core.verification.profiles import Profiles


def order_by_name(fitted: Sequence[str], new: Sequence[str]) -> list[int]:
    """Return each system's place in `new`: as given, unless the names clearly say otherwise.

    They do if both sets of files differ by the same words, as `dev-a, dev-b` and `b/eval, a/eval`.
    """
    orders = {
        tuple(map(theirs.index, ours))
        for ours, theirs in product(_differences(fitted), _differences(new))
        if set(ours) == set(theirs)
    }
    return list(orders.pop() if len(orders) == 1 else range(len(new)))


def require_own_scores(
    profiles: Profiles, fitted: Sequence[str], new: Sequence[str], scores: Floats
) -> None:
    """Refuse the rows of `scores`, one for each file in `new`, if they are not the systems'."""
    remedy = f"Give --apply the scores of the systems behind {', '.join(fitted)}"
    for one, other in combinations(range(len(new)), 2):
        is_copy = np.ptp(scores[one]) and np.array_equal(scores[one], scores[other])
        if is_copy and not profiles.are_alike(one, other):
            raise DataError(f"{new[one]} and {new[other]} hold the same scores. {remedy}.")
    if order := profiles.better_order(scores):
        likely = (f"{new[at]} like {name}" for name, at in zip(fitted, order, strict=True))
        raise DataError(
            f"The files seem mixed up, as their scores look: {', '.join(likely)}. "
            "Give them in that order, or name them for their systems."
        )
    for system, row in enumerate(scores):
        if profiles.is_off_scale(system, row):
            low, high = profiles.span(system)
            raise DataError(
                f"{new[system]} has scores from {row.min():.3g} to {row.max():.3g}, and "
                f"{fitted[system]} had {low:.3g} to {high:.3g}. {remedy}, in that order. "
                "If a system has changed, fit the fusion again."
            )


def _differences(files: Sequence[str]) -> list[list[str]]:
    """Return what tells files apart: in their whole paths, their names, and their folders."""
    paths = [PureWindowsPath(file.lower()) for file in files]  # It takes either kind of slash.
    views = zip(*((str(path), path.name, str(path.parent)) for path in paths), strict=True)
    middles = (_less_common_ends(view) for view in views)
    return [middle for middle in middles if len(set(middle)) == len(files)]


def _less_common_ends(texts: Sequence[str]) -> list[str]:
    for _ in ("start", "end"):
        shared = len(commonprefix(texts))  # noqa: RUF071 - letters are meant
        texts = [text[shared:][::-1] for text in texts]
    return list(texts)
