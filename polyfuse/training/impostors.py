"""Has the enrolled classes play strangers, so that thresholds need no samples of real ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.members import Member
from polyfuse.core.scoring import seen_scores
from polyfuse.core.verification.tuning import Trials
from polyfuse.datasets.samples import Dataset
from polyfuse.scoring.datasets import score_cases
from polyfuse.scoring.workspace import Workspace
from polyfuse.training.cutting import tuning_cases
from polyfuse.training.held_out import TunedMembers
from polyfuse.training.members import fit_members
from polyfuse.training.plan import Plan

#: Some members, by their places.
MemberSet: TypeAlias = tuple[int, ...]

# Members are fitted again this many times, each time without a share of the classes.
_GROUPS = 4


def known_trials(tuned: TunedMembers) -> Trials:
    """Return the tuning cases that have a fold, as trials against every class."""
    trials = Trials(seen_scores(tuned.tuning.opinions), tuned.tuning.truth, tuned.folds)
    return replace(trials.take(tuned.folds != NO_FOLD), same_sessions=tuned.same_sessions)


def impostor_trials(
    work: Workspace, plan: Plan, tuned: TunedMembers, sets: Iterable[MemberSet]
) -> dict[MemberSet, Trials]:
    """Return each set's scores of classes that it never met, as it would get them if alone."""
    alike = defaultdict(list)
    for members in dict.fromkeys(sets):
        chosen = [tuned.members[at] for at in members]
        uses_background = any(member.classifier.uses_background for member in chosen)
        alike[_must_refit(work, plan, tuned, chosen), uses_background].append(members)
    found: dict[MemberSet, Trials] = {}
    for (must_refit, uses_background), group in alike.items():
        union = sorted({at for members in group for at in members})
        trials = _trials(work, plan, tuned.select(union), must_refit, not uses_background)
        found |= {each: trials.select([union.index(at) for at in each]) for each in group}
    return found


def _must_refit(work: Workspace, plan: Plan, tuned: TunedMembers, members: list[Member]) -> bool:
    """Say whether merely hiding a class's own score would leave its mark on the others."""
    corpus = tuned.corpus
    if not (work.kind.expects_strangers or plan.recipe.tests_for_strangers):
        return False
    swayed = [
        classifier
        for classifier in (member.classifier for member in members)
        if classifier.learns_from_rivals
        and not (classifier.background_replaces_rivals and corpus.background)
    ]
    # Of two classes one would remain, which only classifiers that can enrol are sure to manage.
    return bool(swayed) and (len(corpus.train.classes) > 2 or all(c.can_enroll() for c in swayed))


def _trials(
    work: Workspace, plan: Plan, tuned: TunedMembers, refit: bool, with_background: bool
) -> Trials:
    corpus = tuned.corpus
    classes = tuned.corpus.train.classes
    parts = _left_out(work, plan, tuned) if refit else [known_trials(tuned).as_strangers()]
    if corpus.background and with_background:
        parts.append(_scored(work, plan, tuned.members, corpus.background, classes))
    trials = Trials.join(parts)
    for pair in corpus.same_people:  # Nobody is a stranger to their other name.
        a, b = map(classes.index, pair)
        trials.scores[:, trials.truth == a, b] = trials.scores[:, trials.truth == b, a] = np.nan
    return trials


def _left_out(work: Workspace, plan: Plan, tuned: TunedMembers) -> list[Trials]:
    train = tuned.corpus.train
    plan = replace(plan, by_text={member.pair.name: member.pair for member in tuned.members})
    order = np.random.default_rng(plan.seed).permutation(len(train.classes))
    groups = np.array_split(order, min(_GROUPS, len(order)))
    absent = [{train.classes[label] for label in group} for group in groups]
    parts = [train.of_classes(set(train.classes) - labels) for labels in absent]
    rounds = zip(absent, fit_members(work, plan, tuned.corpus, parts), strict=True)
    return [
        _scored(work, plan, members, tuned.tuned_on.of_classes(labels), train.classes, len(parts))
        for labels, members in rounds
    ]


def _scored(
    work: Workspace,
    plan: Plan,
    members: Sequence[Member],
    dataset: Dataset,
    classes: tuple[str, ...],
    parts: int = 1,
) -> Trials:
    cases = tuning_cases(work, plan, dataset, len(classes), parts)
    scoring = score_cases(work, members, cases, with_summaries=False)
    scores = np.full((*scoring.evidence.shape, len(classes)), np.nan)
    scores[:, :, np.isin(classes, members[0].classes)] = seen_scores(scoring)
    outsiders = sorted(set(dataset.classes) - set(classes))
    samples = cases.listed.samples
    return Trials(scores, dataset.labels([*classes, *outsiders])[samples], samples)
