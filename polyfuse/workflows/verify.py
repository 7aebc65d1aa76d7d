"""Decides whether recordings are of the speakers claimed."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polyfuse.core.errors import DataError, UsageError, listing, suggestion
from polyfuse.core.model import Model
from polyfuse.core.parts import takes_rows
from polyfuse.core.registry import Registry
from polyfuse.core.verification.verifier import CLAIM_RATE, Verifier, valid_rate
from polyfuse.datasets.loading import (
    AnyPath,
    existing_paths,
    listed_samples,
    normal_label,
)
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.text import normal
from polyfuse.datasets.trial_samples import Recordings
from polyfuse.datasets.trials import TrialList, read_trials, write_scores
from polyfuse.storage.database import Store
from polyfuse.storage.models import StoredModel, load_model
from polyfuse.workflows.batches import LEAST_BATCHES, MOST_TASKS, in_batches
from polyfuse.workflows.key_runs import KeyRun
from polyfuse.workflows.listening import listen, require_files
from polyfuse.workflows.outputs import require_spare_file
from polyfuse.workflows.plots import require_drawable
from polyfuse.workflows.rows import scored_rows
from polyfuse.workflows.spot import enrolled_on_the_spot
from polyfuse.workflows.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verification:
    """One trial. `score` is a log-likelihood ratio, or None for a `reason`."""

    speaker: str
    sample: str
    score: float | None = None
    accepted: bool = False
    #: `no-speech` or `unreadable`.
    reason: str | None = None
    #: What the trial list says is true, if it does.
    target: bool | None = None
    #: Why a recording is unreadable.
    error: str | None = None


@dataclass(frozen=True)
class _Claim:
    """A trial, with the recording to score and the class to score it for, or why there is none."""

    trial: Verification
    sample: Sample
    claimed: int | DataError | None


def verify(
    name: str,
    speaker: str | None = None,
    paths: AnyPath | Iterable[AnyPath] | None = None,
    *,
    trials: AnyPath | None = None,
    root: AnyPath | None = None,
    false_accept: float | None = None,
    scores: AnyPath | None = None,
    plot: AnyPath | None = None,
    channel: int | None = None,
    encoder: AnyPath | None = None,
    store: AnyPath | None = None,
    jobs: int | None = None,
) -> list[Verification]:
    """Test one speaker's claim to some recordings, or a list of `trials`.

    `false_accept` percent of false claims are accepted. A list's paths start from `root`, or from
    its own folder. `scores` names a score file to write. If a list says which trials are
    targets, the figures are stored as a run, and `plot` names a file for the DET curve.
    """
    if (trials is None) != (speaker is not None and bool(paths)) or (trials and speaker):
        raise UsageError("Give either a speaker and recordings, or --trials FILE.")
    workers, rate, database = Workers(jobs), valid_rate(false_accept), Store(store)
    outputs = [file for file in (scores, plot) if file is not None]
    for file in outputs:
        require_spare_file(file, [trials, database.path])
    listed = None if trials is None else read_trials(Path(trials))
    if plot is not None:
        _require_curve(plot, listed)
    registry = Registry(encoder)
    stored = load_model(database, name, registry)
    model, verifier = stored.model, stored.model.verifier
    percent = rate or model.recipe.false_accept or CLAIM_RATE
    if speaker and takes_rows(model.features):
        folders = existing_paths(paths or ())
        return _written(_rows(stored, speaker, folders, percent, workers), scores)
    if listed:
        require_files(model)
        recordings = Recordings(listed.file, root, channel)
        model, verifier, claims = _listed_claims(stored, listed, recordings, workers)
    else:
        any_file = all(feature.component.input == "path" for feature in model.features)
        samples = listed_samples(paths or (), any_file=any_file, channel=channel)
        claims = _one_claim(stored, speaker or "", samples)
    for file in outputs:
        require_spare_file(file, {claim.sample.path for claim in claims})
    scorer = _Scorer(model, verifier, len(stored.model.classes))
    found = _decided(scorer, claims, verifier.claim_threshold(percent), workers)
    _written(found, scores, by_side=bool(listed))
    if listed and (run := _key_run(stored, listed.file, verifier, claims, found)):
        run.report(database, registry, channel, plot)
    elif plot is not None:
        log.warning("%s is not drawn: no target, or no other trial, has a score.", plot)
    return found


def _require_curve(plot: AnyPath, listed: TrialList | None) -> None:
    require_drawable(plot)
    if not listed or {*listed.values} != {True, False}:
        raise UsageError("--plot needs --trials, with both targets and non-targets marked.")


def _rows(
    stored: StoredModel, label: str, folders: list[Path], percent: float, workers: Workers
) -> list[Verification]:
    model, claimed = stored.model, _classes(stored, [label])[label]
    threshold = model.verifier.claim_threshold(percent)
    return [
        _answer(_Claim(Verification(label, row.name), row, claimed), {claimed: llr}, threshold)
        for rows, scoring in scored_rows(model, folders, workers)
        for row, llr in zip(rows, model.llrs(scoring)[:, claimed].tolist(), strict=True)
    ]


def _one_claim(stored: StoredModel, speaker: str, samples: list[Sample]) -> list[_Claim]:
    claimed = _classes(stored, [speaker])[speaker]
    return [_Claim(Verification(speaker, sample.name), sample, claimed) for sample in samples]


def _listed_claims(
    stored: StoredModel, listed: TrialList, recordings: Recordings, workers: Workers
) -> tuple[Model, Verifier, list[_Claim]]:
    speakers, tested = (list(dict.fromkeys(side)) for side in zip(*listed.trials, strict=True))
    samples = recordings.named(tested)
    model, verifier = stored.model, stored.model.verifier
    claimed: dict[str, int | DataError | None]
    renamed = {}
    if guests := _guests(stored, listed, speakers, recordings):
        model, verifier, places = enrolled_on_the_spot(stored, guests, workers)
        claimed = dict(zip(speakers, places, strict=True))
    else:
        claimed = dict(classes := _classes(stored, speakers))
        names = {speaker: model.classes[place] for speaker, place in classes.items()}
        renamed = {spelt: name for spelt, name in names.items() if normal_label(spelt) != name}
    claims = [
        _Claim(Verification(renamed.get(a, a), b, target=target), samples[b], claimed[a])
        for (a, b), target in zip(listed.trials, listed.values, strict=True)
    ]
    return model, verifier, claims


def _guests(
    stored: StoredModel, listed: TrialList, speakers: list[str], recordings: Recordings
) -> list[Sample]:
    """Return the recordings to enrol on the spot, unless the list claims enrolled speakers."""
    if not listed.value_first and _enrolled(stored.model, speakers):
        return []
    try:
        return list(recordings.named(speakers).values())
    except DataError as error:
        if listed.value_first:
            raise
        raise DataError(
            f"{_no_speaker(stored, speakers)} If recordings are meant: {error}"
        ) from None


def _classes(stored: StoredModel, speakers: Sequence[str]) -> dict[str, int]:
    places = _enrolled(stored.model, speakers)
    if unknown := [speaker for speaker in speakers if speaker not in places]:
        raise DataError(_no_speaker(stored, unknown))
    return places


def _enrolled(model: Model, speakers: Sequence[str]) -> dict[str, int]:
    """Return the class of each speaker who has one. A name that only looks alike comes second."""
    places = {
        label: place
        for labels in (normal(model.classes), model.classes)
        for place, label in enumerate(labels)
    }
    labels = [normal_label(speaker) for speaker in speakers]
    found = [places.get(a, places.get(b)) for a, b in zip(labels, normal(labels), strict=True)]
    return {name: place for name, place in zip(speakers, found, strict=True) if place is not None}


def _no_speaker(stored: StoredModel, unknown: Sequence[str]) -> str:
    advice = suggestion(unknown[0], stored.model.classes)
    return f"{stored.ref} has no speaker {listing(unknown, most=3)}. {advice}"


@dataclass(frozen=True)
class _Scorer:
    model: Model
    verifier: Verifier
    cohort: int

    def batch(self, wanted: dict[Sample, set[int]]) -> list[dict[int, float] | DataError]:
        """Score each recording once, and keep the LLRs of the classes that are claimed for it."""
        found: list[dict[int, float] | DataError] = []
        for sample, classes in wanted.items():
            [heard] = listen(self.model, [sample])
            if isinstance(heard, DataError):
                found.append(heard)
                continue
            llrs = heard.whole().by_clip(lambda scores: self.verifier.llrs(scores, self.cohort))[0]
            found.append({k: float(llrs[k]) for k in classes})
        return found


def _decided(
    scorer: _Scorer, claims: list[_Claim], threshold: float, workers: Workers
) -> list[Verification]:
    wanted: dict[Sample, set[int]] = defaultdict(set)
    for claim in claims:
        if isinstance(claim.claimed, int):
            wanted[claim.sample].add(claim.claimed)
    tasks = [({s: wanted[s] for s in batch},) for batch in in_batches(wanted, MOST_TASKS)]
    done = workers.map(scorer.batch, tasks, "Verifying", here=len(tasks) < LEAST_BATCHES)
    llrs = dict(zip(wanted, (each for batch in done for each in batch), strict=True))
    return [_answer(claim, llrs.get(claim.sample, {}), threshold) for claim in claims]


def _answer(claim: _Claim, llrs: dict[int, float] | DataError, threshold: float) -> Verification:
    if isinstance(claim.claimed, DataError):
        return replace(claim.trial, reason="unreadable", error=str(claim.claimed))
    if isinstance(llrs, DataError):
        return replace(claim.trial, reason="unreadable", error=str(llrs))
    if claim.claimed is None or math.isnan(score := llrs[claim.claimed]):
        return replace(claim.trial, reason="no-speech")
    return replace(claim.trial, score=score, accepted=score > threshold)


def _written(
    found: list[Verification], file: AnyPath | None, by_side: bool = False
) -> list[Verification]:
    if file is not None:
        trials = [(each.speaker, each.sample) for each in found if each.score is not None]
        scores = (each.score for each in found if each.score is not None)
        write_scores(Path(file), trials, scores, by_side)
        if left_out := len(found) - len(trials):
            log.warning("%d trials have no score, and are not in %s.", left_out, file)
    return found


def _key_run(
    stored: StoredModel,
    file: Path,
    verifier: Verifier,
    claims: list[_Claim],
    found: list[Verification],
) -> KeyRun | None:
    """Return the trials that have a score, if both kinds are among them."""
    scored = [
        (claim.claimed, claim.sample, each.score, each.target)
        for claim, each in zip(claims, found, strict=True)
        if each.score is not None
    ]
    if {target for *_, target in scored} != {True, False}:
        return None
    return KeyRun(stored, file, verifier.normaliser.method, *zip(*scored, strict=True))
