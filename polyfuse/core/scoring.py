"""The members' raw output, and how a sample's units add up to one score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.opinions import Opinions


@dataclass(frozen=True)
class Scoring:
    """Raw scores, evidence and summaries, shaped as in `Opinions`."""

    scores: Floats
    evidence: Ints
    summaries: dict[str, Floats]
    #: If these are means over units: the units' own scoring, each one's sample, and its weight.
    units: "tuple[Scoring, Ints, Floats] | None" = None

    def __len__(self) -> int:
        return int(self.evidence.shape[1])

    @classmethod
    def join(cls, batches: Sequence["Scoring"]) -> "Scoring":
        """Put consecutive batches together."""
        return cls(
            np.concatenate([batch.scores for batch in batches], axis=1),
            np.concatenate([batch.evidence for batch in batches], axis=1),
            {n: join_rows([batch.summaries[n] for batch in batches]) for n in batches[0].summaries},
        )

    def select(self, members: Sequence[int]) -> "Scoring":
        """Return the scores of some of the members."""
        chosen = list(members)
        units = self.units and (self.units[0].select(members), *self.units[1:])
        return Scoring(self.scores[chosen], self.evidence[chosen], self.summaries, units)

    def pooled(self, owners: Ints, weights: Floats, count: int) -> "Scoring":
        """Average the units of each of `count` samples. `owners` is in order."""
        if len(owners) == count and (owners == np.arange(count)).all():
            return self
        both = zip(self.scores, self.evidence, strict=True)
        scores = [_means(rows, owners, weights * (frames > 0), count) for rows, frames in both]
        evidence = [np.bincount(owners, frames, count).astype(np.int64) for frames in self.evidence]
        summaries = {
            name: _means(rows, owners, weights * np.isfinite(rows).any(axis=1), count)
            for name, rows in self.summaries.items()
        }
        return Scoring(
            np.nan_to_num(np.stack(scores)), np.stack(evidence), summaries, (self, owners, weights)
        )

    def by_unit(self, judge: Callable[[Floats], Floats]) -> Floats:
        """Turn raw scores (NaN where unseen) into samples x classes, judging each unit alone.

        The mean over units does not drift with a sample's length, as a judgement of mean
        scores would. So a threshold that holds for one unit holds for any number of them.
        """
        if self.units is None:
            return judge(seen_scores(self))
        scoring, owners, weights = self.units
        judged = judge(seen_scores(scoring))
        return _means(judged, owners, weights * np.isfinite(judged).any(axis=1), len(self))


def seen_scores(scoring: Scoring | Opinions) -> Floats:
    """Return the raw scores, with NaN where a member did not see the sample."""
    return np.where(scoring.evidence[:, :, None] > 0, scoring.scores.astype(np.float64), np.nan)


def _means(rows: Floats, owners: Ints, weights: Floats, count: int) -> Floats:
    sums = np.zeros((count, rows.shape[1]))
    totals = np.bincount(owners, weights, count)
    present, starts = np.unique(owners, return_index=True)
    sums[present] = np.add.reduceat(np.nan_to_num(rows) * weights[:, None], starts)
    return np.asarray(sums / np.where(totals > 0, totals, np.nan)[:, None], dtype=np.float32)


def join_rows(parts: list[Floats]) -> Floats:
    """Join summaries. A batch in which no sample had the feature does not know its width."""
    width = max(part.shape[1] for part in parts)
    return np.concatenate([p if p.shape[1] else np.full((len(p), width), np.nan) for p in parts])
