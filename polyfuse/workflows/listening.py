"""Scores recordings with a stored model, a few clips at a time, keeping only the scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from polyfuse.audio.clips import Clip
from polyfuse.core.arrays import Floats
from polyfuse.core.errors import DataError, UsageError
from polyfuse.core.model import Model
from polyfuse.core.parts import takes_rows
from polyfuse.core.scoring import Scoring
from polyfuse.datasets.samples import Sample
from polyfuse.workflows.extraction import Extracted, Extraction, stack

_CLIPS_AT_ONCE = 16


@dataclass(frozen=True)
class Heard:
    """A recording's clips with speech, as rows of `Clip`, and the members' scores of each."""

    clips: Floats
    scoring: Scoring

    @classmethod
    def of(cls, model: Model, clips: Iterator[Extracted]) -> "Heard":
        rows: list[Clip] = []
        scorings: list[Scoring] = []
        while (block := list(islice(clips, _CLIPS_AT_ONCE))) or not scorings:
            rows += [each.clip for each in block]
            scorings.append(model.score({f.name: stack(f, block) for f in model.features}))
        return cls(np.reshape(rows, (-1, len(Clip._fields))), Scoring.join(scorings))

    def whole(self) -> Scoring:
        """Return the recording's own scores."""
        return self.scoring.pooled(np.zeros(len(self.clips), dtype=np.int64), self.clips[:, 2], 1)


def require_files(model: Model) -> None:
    if takes_rows(model.features):
        raise UsageError("This model reads tables, and this takes recordings.")


def listen(
    model: Model, samples: Sequence[Sample], hop: float | None = None
) -> list[Heard | DataError]:
    """Score each sample, or say why it could not be read. With a `hop`, clips overlap."""
    seconds = model.recipe.clip_seconds if hop is None else min(model.recipe.clip_seconds, 4 * hop)
    extraction = Extraction(model.features, seconds, hop, model.recipe.passband)
    return extraction.each(samples, lambda clips: Heard.of(model, clips))
