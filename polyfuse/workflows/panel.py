"""Trains the members, and gathers their opinions on data that they did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyfuse.core.arrays import Ints
from polyfuse.core.decision import Winners, with_rejections
from polyfuse.core.errors import DataError, listing
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.members import Member, form_opinions
from polyfuse.core.opinions import TuningData
from polyfuse.core.outcomes import Outcome
from polyfuse.core.scoring import Scoring
from polyfuse.core.thresholds import Goal, candidate_thresholds
from polyfuse.datasets.folds import cut_to_split, deal_folds
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import Split, UnitList
from polyfuse.workflows.corpus import Corpus
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.members import train_members
from polyfuse.workflows.opinions import score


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
    corpus: Corpus
    tuned_on: Dataset
    units: UnitList

    @property
    def thresholds(self) -> tuple[float, ...]:
        return tuple(outcome.threshold for outcome in self.outcomes)

    @property
    def same_sessions(self) -> bool:
        """Whether the tuning opinions are on the very sessions that the members learnt from."""
        train = self.corpus.train
        return self.corpus.tune is None and train.sessions().max() < len(train.classes)

    def select(self, members: Sequence[int]) -> "Panel":
        """Return the panel of some of the members."""
        kept, outcomes = [self.members[at] for at in members], [self.outcomes[at] for at in members]
        return replace(self, members=kept, outcomes=outcomes, tuning=self.tuning.select(members))

    def splits(self, outcomes: Sequence[Outcome]) -> list[Split]:
        """Describe the training and tuning for the store."""
        others = [split for split in self.corpus.splits() if split.name != "tune"]
        return [*others, Split.scored("tune", self.tuned_on, self.units, outcomes)]


@dataclass(frozen=True)
class _HeldOut:
    dataset: Dataset
    scoring: Scoring
    units: UnitList
    folds: Ints
    method: str


def build_panel(lab: Lab, corpus: Corpus) -> Panel:
    """Train on the training data. Tune on the tuning data, or else on out-of-fold opinions."""
    for split in corpus.splits():
        if split.name != "background":
            lab.require_speech(split.dataset)
    [members], recipe = train_members(lab, corpus, [corpus.train]), lab.plan.recipe
    if corpus.tune is None:
        return _panel(lab, members, corpus, _out_of_fold(lab, corpus))
    units = lab.tuning_units(corpus.tune, len(corpus.train.classes), in_folds=True)
    scoring, method = score(lab, members, units), f"on {corpus.tune.source}"
    held_out = _HeldOut(corpus.tune, scoring, units.listed(), units.folds(recipe.folds), method)
    return _panel(lab, members, corpus, held_out)


def _out_of_fold(lab: Lab, corpus: Corpus) -> _HeldOut:
    train, recipe = corpus.train, lab.plan.recipe
    clips = lab.clips(train)
    dataset = cut_to_split(
        train, clips.speech_of(len(train)), clips.bounds_of(len(train)), recipe.folds
    )
    speech = lab.clips(dataset).speech_of(len(dataset))
    dataset = dataset.take(np.flatnonzero(speech))
    folds = deal_folds(dataset, speech[speech > 0], recipe.folds)
    in_fold, rounds = [folds.numbers == fold for fold in np.unique(folds.numbers)], []
    parts = [_remainder(dataset, np.flatnonzero(~held), train.classes) for held in in_fold]
    for held, members in zip(
        map(np.flatnonzero, in_fold), train_members(lab, corpus, parts), strict=True
    ):
        units = lab.tuning_units(dataset.take(held), len(train.classes), len(parts))
        listed = units.listed()
        rounds.append((score(lab, members, units), held[listed.samples], listed.starts))
    scorings, samples, starts = zip(*rounds, strict=True)
    owners, groups = np.concatenate(samples), dataset.groups(lab.plan.hears_voices)
    listed = replace(listed, samples=owners, starts=np.concatenate(starts), groups=groups[owners])
    method = f"out of fold ({len(rounds)} folds, {folds}), then trained on everything"
    return _HeldOut(dataset, Scoring.join(scorings), listed, folds.numbers[listed.samples], method)


def _remainder(dataset: Dataset, samples: Ints, classes: tuple[str, ...]) -> Dataset:
    rest = dataset.take(samples, f"{dataset.source} (less a part held out for tuning)")
    if (lost := sorted(set(classes) - set(rest.classes))) and dataset.is_table:
        raise DataError(
            f"{dataset.source} has only one row or group of {listing(lost)}, so none can be held "
            "out for tuning. Add more, or leave the class out."
        )
    if lost:
        raise DataError(
            f"{dataset.source} has too little of {listing(lost)} to hold any out for tuning. "
            f"Add more, or leave the speaker out."
        )
    return rest


def _panel(lab: Lab, members: list[Member], corpus: Corpus, held_out: _HeldOut) -> Panel:
    dataset, units = held_out.dataset, held_out.units
    opinions = form_opinions(members, held_out.scoring)
    truth, groups = dataset.labels(corpus.train.classes), dataset.sessions()
    # Units that nobody saw say nothing about thresholds, and would only dilute the rates.
    heard = np.flatnonzero(opinions.seen.any(axis=0))
    judged = heard[held_out.folds[heard] != NO_FOLD]
    in_folds, goal = opinions.take(judged), Goal(lab.plan.recipe.rejection_cost)
    outcomes = [
        _member_outcome(
            m.pair.name, Winners.of_member(in_folds, at), truth[units.samples[judged]], goal
        )
        for at, m in enumerate(members)
    ]
    opinions = with_rejections(opinions, [outcome.threshold for outcome in outcomes])
    tuning = TuningData(opinions, truth[units.samples], groups[units.samples], lab.seed).take(heard)
    listed = units.take(judged)
    return Panel(
        members, outcomes, tuning, held_out.folds[heard], held_out.method, corpus, dataset, listed
    )


def _member_outcome(name: str, winners: Winners, truth: Ints, goal: Goal) -> Outcome:
    candidates = candidate_thresholds(winners.top)
    threshold = goal.choose(winners, truth, candidates)
    return Outcome(name, "member", name, winners, truth, threshold, candidates)
