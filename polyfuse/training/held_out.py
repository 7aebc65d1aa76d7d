"""Fits the members, and gathers their opinions on data that they did not learn from."""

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
from polyfuse.datasets.samples import Dataset
from polyfuse.scoring.datasets import score_cases
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.runs import CaseList, Split
from polyfuse.training.corpus import Corpus
from polyfuse.training.cutting import tuning_cases
from polyfuse.training.members import fit_members
from polyfuse.training.plan import Plan


@dataclass(frozen=True)
class TunedMembers:
    """Fitted members with their thresholds, and all that is needed to fit a combiner to them."""

    members: list[Member]
    #: Each member's threshold, and how it does on the tuning cases that have a fold.
    outcomes: list[Outcome]
    tuning: TuningData
    folds: Ints
    #: How the tuning opinions were obtained, in words.
    method: str
    corpus: Corpus
    tuned_on: Dataset
    cases: CaseList
    #: Whether the tuning opinions are on the very sessions that the members learnt from.
    same_sessions: bool

    @property
    def thresholds(self) -> tuple[float, ...]:
        return tuple(outcome.threshold for outcome in self.outcomes)

    def select(self, members: Sequence[int]) -> "TunedMembers":
        return replace(
            self,
            members=[self.members[at] for at in members],
            outcomes=[self.outcomes[at] for at in members],
            tuning=self.tuning.select(members),
        )

    def splits(self, outcomes: Sequence[Outcome]) -> list[Split]:
        """Describe the training and tuning for the store."""
        others = [split for split in self.corpus.splits() if split.name != "tune"]
        return [*others, Split.scored("tune", self.tuned_on, self.cases, outcomes)]


@dataclass(frozen=True)
class _HeldOut:
    dataset: Dataset
    scoring: Scoring
    cases: CaseList
    folds: Ints
    method: str


def tune_members(work: Workspace, plan: Plan, corpus: Corpus) -> TunedMembers:
    """Fit to the training data. Tune on the tuning data, or else on out-of-fold opinions."""
    [members] = fit_members(work, plan, corpus, [corpus.train])
    if corpus.tune is None:
        held_out = _out_of_fold(work, plan, corpus)
    else:
        cases = tuning_cases(work, plan, corpus.tune, len(corpus.train.classes), in_folds=True)
        scoring = score_cases(work, members, cases, plan.combiners.use_summaries)
        folds = cases.folds(work.kind, plan.recipe.folds)
        held_out = _HeldOut(corpus.tune, scoring, cases.listed, folds, f"on {corpus.tune.source}")
    return _with_thresholds(work, plan, corpus, members, held_out)


def _out_of_fold(work: Workspace, plan: Plan, corpus: Corpus) -> _HeldOut:
    kind = work.kind
    classes = corpus.train.classes
    work.features.take_inventories([corpus.train])
    dataset = kind.divisible(corpus.train, work.features.units(corpus.train), plan.recipe.folds)
    work.features.take_inventories([dataset])
    dataset = dataset.take(np.unique(work.features.units(dataset).owners).tolist())
    work.features.take_inventories([dataset])
    folds = kind.folds(dataset, work.features.units(dataset), plan.recipe.folds)
    in_fold = [folds.numbers == fold for fold in np.unique(folds.numbers)]
    parts = [_remainder(dataset, np.flatnonzero(~held), classes) for held in in_fold]
    scorings = []
    samples = []
    starts = []
    for held, members in zip(in_fold, fit_members(work, plan, corpus, parts), strict=True):
        places = np.flatnonzero(held)
        cases = tuning_cases(work, plan, dataset.take(places), len(classes), len(parts))
        scorings.append(score_cases(work, members, cases, plan.combiners.use_summaries))
        samples.append(places[cases.listed.samples])
        starts.append(cases.listed.starts)
    owners = np.concatenate(samples)
    groups = kind.groups(dataset)[owners]
    listed = replace(cases.listed, samples=owners, starts=np.concatenate(starts), groups=groups)
    method = f"out of fold ({len(parts)} folds, {folds}), then trained on everything"
    return _HeldOut(dataset, Scoring.join(scorings), listed, folds.numbers[owners], method)


def _remainder(dataset: Dataset, samples: Ints, classes: tuple[str, ...]) -> Dataset:
    rest = dataset.take(samples, f"{dataset.source} (less a part held out for tuning)")
    if lost := sorted(set(classes) - set(rest.classes)):
        raise DataError(
            f"{dataset.source} has too little of {listing(lost)} to hold any out for tuning: one "
            f"{dataset.nouns.sample} or group. Add more, or leave the {dataset.nouns.label} out."
        )
    return rest


def _with_thresholds(
    work: Workspace, plan: Plan, corpus: Corpus, members: list[Member], held_out: _HeldOut
) -> TunedMembers:
    dataset = held_out.dataset
    cases = held_out.cases
    opinions = form_opinions(members, held_out.scoring)
    truth = dataset.labels(corpus.train.classes)[cases.samples]
    # Cases that nobody saw say nothing about thresholds, and would only dilute the rates.
    seen = np.flatnonzero(opinions.seen.any(axis=0))
    judged = seen[held_out.folds[seen] != NO_FOLD]
    in_folds = opinions.take(judged)
    goal = Goal(plan.recipe.rejection_cost)
    outcomes = [
        _member_outcome(member.pair.name, Winners.of_member(in_folds, at), truth[judged], goal)
        for at, member in enumerate(members)
    ]
    opinions = with_rejections(opinions, [outcome.threshold for outcome in outcomes])
    sessions = work.kind.sessions(dataset)[cases.samples]
    one_session_each = work.kind.sessions(corpus.train).max() < len(corpus.train.classes)
    return TunedMembers(
        members=members,
        outcomes=outcomes,
        tuning=TuningData(opinions, truth, sessions, plan.seed or 0).take(seen),
        folds=held_out.folds[seen],
        method=held_out.method,
        corpus=corpus,
        tuned_on=dataset,
        cases=cases.take(judged),
        same_sessions=corpus.tune is None and one_session_each,
    )


def _member_outcome(name: str, winners: Winners, truth: Ints, goal: Goal) -> Outcome:
    candidates = candidate_thresholds(winners.top)
    threshold = goal.choose(winners, truth, candidates)
    return Outcome(name, "member", name, winners, truth, threshold, candidates)
