"""Has the enrolled speakers play strangers, so that thresholds need no recordings of real ones."""

from dataclasses import replace

import numpy as np

from polyfuse.core.errors import DataError
from polyfuse.core.fusion import NO_FOLD
from polyfuse.core.members import Member
from polyfuse.core.scoring import seen_scores
from polyfuse.core.verification.normalisation import CLASS_FREE, LEAST_CLASSES, Method
from polyfuse.core.verification.tuning import Trials
from polyfuse.datasets.samples import Dataset
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.members import train_members
from polyfuse.workflows.opinions import score
from polyfuse.workflows.panel import Panel

# Members are trained again this many times, each time without a share of the speakers.
_GROUPS = 4


def known_trials(panel: Panel) -> Trials:
    """Return the tuning units that have a fold, as trials against every class."""
    trials = Trials(seen_scores(panel.tuning.opinions), panel.tuning.truth, panel.folds)
    return replace(trials.take(panel.folds != NO_FOLD), same_sessions=panel.same_sessions)


def stranger_trials(lab: Lab, panel: Panel) -> Trials:
    """Return scores of speech from people whom the members never heard."""
    corpus, members = panel.corpus, panel.members
    swayed = [member for member in members if _is_swayed(member, corpus.background is not None)]
    if corpus.train.is_table and lab.plan.recipe.false_accept is None:
        swayed = []  # Nobody will ask about strangers, so they are not worth training for.
    # Of two speakers one would remain, which only classifiers that can enrol are sure to manage.
    if swayed and (len(corpus.train.classes) > 2 or all(m.classifier.can_enroll() for m in swayed)):
        parts = _left_out(lab, panel)
    else:
        parts = [known_trials(panel).as_strangers()]
    if corpus.background and not any(member.classifier.uses_background for member in members):
        parts.append(_trials(lab, members, corpus.background, corpus.train.classes))
    scores, truth, folds = zip(*((p.scores, p.truth, p.folds) for p in parts), strict=True)
    return Trials(np.concatenate(scores, axis=1), np.concatenate(truth), np.concatenate(folds))


def methods_to_try(
    asked: str, classes: int, can_enroll: bool = False, is_open: bool = False
) -> list[Method]:
    """Resolve `auto`, which never picks what would keep a model from enrolling."""
    offered = [
        m
        for m in LEAST_CLASSES
        if m == asked or (asked == "auto" and (m in CLASS_FREE or not can_enroll))
    ]
    if not (possible := [method for method in offered if classes >= LEAST_CLASSES[method]]):
        raise DataError(
            f"The normalisation {asked} needs {LEAST_CLASSES[offered[0]]} speakers, and there are "
            f"{classes}. Add speakers, or use --normalisation auto."
        )
    if is_open and "t-norm" in possible and "best-other" in possible:
        # A stranger also has a best class, often by a margin, so this hides them badly.
        possible.remove("best-other")
    return possible


def _is_swayed(member: Member, has_background: bool) -> bool:
    """Say whether merely hiding a speaker's own score would leave their mark on the others."""
    classifier = member.classifier
    return classifier.learns_from_rivals and not (
        classifier.background_replaces_rivals and has_background
    )


def _left_out(lab: Lab, panel: Panel) -> list[Trials]:
    train = panel.corpus.train
    order = np.random.default_rng(lab.seed).permutation(len(train.classes))
    groups = np.array_split(order, min(_GROUPS, len(order)))
    absent = [{train.classes[label] for label in group} for group in groups]
    parts = [train.of_classes(set(train.classes) - labels) for labels in absent]
    return [
        _trials(lab, members, panel.tuned_on.of_classes(labels), train.classes, len(parts))
        for labels, members in zip(absent, train_members(lab, panel.corpus, parts), strict=True)
    ]


def _trials(
    lab: Lab, members: list[Member], dataset: Dataset, classes: tuple[str, ...], parts: int = 1
) -> Trials:
    units = lab.tuning_units(dataset, len(classes), parts)
    scoring, samples = score(lab, members, units), units.listed().samples
    scores = np.full((*scoring.evidence.shape, len(classes)), np.nan)
    scores[:, :, np.isin(classes, members[0].classes)] = seen_scores(scoring)
    outsiders = sorted(set(dataset.classes) - set(classes))
    return Trials(scores, dataset.labels([*classes, *outsiders])[samples], samples)
