"""Trains the members, and gathers their opinions on data that they did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.errors import DataError, listing
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.members import Member, Scored, gather_opinions
from polyfuse.core.opinions import TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.thresholds import Goal, candidate_thresholds
from polyfuse.datasets import checks
from polyfuse.datasets.folds import cut_lone_recordings, deal_folds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import Split, UnitList
from polyfuse.workflows.lab import Lab, Scoring


@dataclass(frozen=True)
class Panel:
    """Trained members, with all that is needed to fit a combiner to any set of them."""

    members: list[Member]
    #: Each member's threshold, and how it does on the tuning units that have a fold.
    outcomes: list[Outcome]
    tuning: TuningData
    folds: Ints
    #: How the tuning opinions were obtained, in words.
    method: str
    trained_on: Dataset
    tuned_on: Dataset
    units: UnitList

    @property
    def thresholds(self) -> tuple[float, ...]:
        return tuple(outcome.threshold for outcome in self.outcomes)

    def splits(self, fusions: Sequence[Outcome]) -> list[Split]:
        """Describe the training and tuning for the store."""
        tuned = Split("tune", self.tuned_on, self.units, [*self.outcomes, *fusions])
        return [Split("train", self.trained_on), tuned]


@dataclass(frozen=True)
class _HeldOut:
    dataset: Dataset
    scoring: Scoring
    units: UnitList
    folds: Ints
    method: str


def check_data(train: Dataset, tune: Dataset | None) -> None:
    """Refuse data that could not give a sound model."""
    checks.require_several_classes(train)
    checks.require_one_label_each(train)
    if tune is not None:
        checks.require_known_classes(tune, train.classes)
        checks.require_every_class(tune, train.classes)
        checks.require_unseen(tune, train.samples, "training")


def build_panel(lab: Lab, train: Dataset, tune: Dataset | None) -> Panel:
    """Train on `train`. Tune on `tune`, or without it on out-of-fold opinions."""
    if tune is None:
        held_out = _out_of_fold(lab, train)
        members = lab.train(train)
    else:
        members = lab.train(train)
        units = lab.units(tune, in_folds=True)
        scoring, method = lab.score(members, units), f"on {tune.source}"
        held_out = _HeldOut(tune, scoring, units.listed(), units.folds, method)
    return _panel(members, train, held_out, lab)


def _out_of_fold(lab: Lab, train: Dataset) -> _HeldOut:
    dataset = cut_lone_recordings(train, lab.plan.recipe.folds)
    folds = deal_folds(dataset, lab.plan.recipe.folds)
    rounds = []
    for fold in np.unique(folds.numbers):
        held = folds.numbers == fold
        rest = dataset.take(
            np.flatnonzero(~held), f"{train.source} (less a part held out for tuning)"
        )
        members = lab.train(rest)
        units = lab.units(dataset.take(np.flatnonzero(held)))
        samples = np.flatnonzero(held)[units.samples]
        rounds.append((lab.score(members, units), samples, units.listed().starts))
    scorings, samples_by_round, starts = zip(*rounds, strict=True)
    listed = UnitList(units.kind, np.concatenate(samples_by_round), np.concatenate(starts))
    method = f"out of fold ({len(rounds)} folds, {folds}), then trained on everything"
    return _HeldOut(dataset, _joined(scorings), listed, folds.numbers[listed.samples], method)


def _joined(scorings: Sequence[Scoring]) -> Scoring:
    scored = [Scored.join(rounds) for rounds in zip(*(s.scored for s in scorings), strict=True)]
    names = scorings[0].summaries
    return Scoring(scored, {n: _joined_rows([s.summaries[n] for s in scorings]) for n in names})


def _joined_rows(parts: list[Floats]) -> Floats:
    # A round in which no sample had the feature does not know its width.
    width = max(part.shape[1] for part in parts)
    return np.concatenate([p if p.shape[1] else np.full((len(p), width), np.nan) for p in parts])


def _panel(members: list[Member], train: Dataset, held_out: _HeldOut, lab: Lab) -> Panel:
    dataset, scoring, units = held_out.dataset, held_out.scoring, held_out.units
    truth = dataset.labels(train.classes)[units.samples]
    heard = np.any([each.evidence for each in scoring.scored], axis=0)
    _require_speech(dataset, truth[heard])
    # Units with no speech say nothing about thresholds, and would only dilute the rates.
    folds = np.where(heard, held_out.folds, NO_FOLD)
    judged, goal = np.flatnonzero(folds != NO_FOLD), Goal(lab.plan.recipe.rejection_cost)
    both = zip(members, scoring.scored, strict=True)
    outcomes = [_member_outcome(member, scored, judged, truth, goal) for member, scored in both]
    thresholds = [outcome.threshold for outcome in outcomes]
    opinions = gather_opinions(members, scoring.scored, thresholds, scoring.summaries)
    tuning = TuningData(opinions, truth, dataset.sessions()[units.samples], lab.seed)
    listed = UnitList(units.kind, units.samples[judged], units.starts[judged])
    kept = np.flatnonzero(heard)
    return Panel(
        members, outcomes, tuning.take(kept), folds[kept], held_out.method, train, dataset, listed
    )


def _member_outcome(
    member: Member, scored: Scored, judged: Ints, truth: Ints, goal: Goal
) -> Outcome:
    winners, name = scored.winners(judged), member.pair.name
    candidates = candidate_thresholds(winners.top)
    threshold = goal.choose(winners, truth[judged], candidates)
    return Outcome(name, "member", name, winners, truth[judged], threshold, candidates)


def _require_speech(dataset: Dataset, heard: Ints) -> None:
    counts = np.bincount(heard, minlength=len(dataset.classes))
    if silent := [dataset.classes[label] for label in np.flatnonzero(counts == 0)]:
        raise DataError(
            f"The tuning data in {dataset.source} has no speech of {listing(silent)}. "
            "Add recordings, or train without tuning data."
        )
