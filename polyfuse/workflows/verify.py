"""Decides whether recordings are of the speakers claimed."""

import logging
from collections.abc import Sequence
from pathlib import Path

from polyfuse.core.errors import UsageError
from polyfuse.datasets.loading import AnyPath, Inputs
from polyfuse.datasets.outputs import require_spare_file
from polyfuse.datasets.trial_samples import Recordings
from polyfuse.datasets.trials import TrialList, read_trials, write_scores
from polyfuse.extraction.kinds import kind_of
from polyfuse.measuring.plots import require_drawable
from polyfuse.measuring.trial_runs import TrialRun
from polyfuse.parallel import Workers
from polyfuse.scoring.claims import Verification, claims_of, verify_claims
from polyfuse.speakers.trials import listed_claims
from polyfuse.storage.database import Store
from polyfuse.storage.models import stored_model

log = logging.getLogger(__name__)


def verify(
    name: str,
    speaker: str | None = None,
    paths: Inputs = None,
    *,
    rate: int | None = None,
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
    has_paths = paths is not None and not (isinstance(paths, list | tuple) and not paths)
    if (trials is None) != (speaker is not None and has_paths) or (trials and speaker):
        raise UsageError("Give either a speaker and recordings, or --trials FILE.")
    workers = Workers(jobs)
    database = Store(store)
    _require_spare([scores, plot], [trials, database.path])
    listed = None if trials is None else read_trials(Path(trials))
    if plot is not None:
        _require_curve(plot, listed)
    stored = stored_model(database, name, encoder)
    model = stored.model
    if listed:
        recordings = Recordings(listed.file, root, channel)
        model, claims = listed_claims(model, str(stored.ref), listed, recordings, workers)
    else:
        samples = kind_of(model).listed(paths, channel, rate)
        claims = claims_of(model, str(stored.ref), speaker or "", samples)
    _require_spare([scores, plot], list({claim.sample.path for claim in claims}))
    found = verify_claims(model, claims, model.claim_threshold(false_accept), workers)
    if scores is not None:
        _write(found, Path(scores), by_side=bool(listed))
    if listed and (run := TrialRun.of(stored, listed.file, model.verifier, claims, found)):
        run.report(database, channel, plot)
    elif plot is not None:
        log.warning("%s is not drawn: no target, or no other trial, has a score.", plot)
    return found


def _require_spare(outputs: Sequence[AnyPath | None], inputs: Sequence[AnyPath | None]) -> None:
    for file in outputs:
        if file is not None:
            require_spare_file(file, inputs)


def _require_curve(plot: AnyPath, listed: TrialList | None) -> None:
    require_drawable(plot)
    if not listed or {*listed.values} != {True, False}:
        raise UsageError("--plot needs --trials, with both targets and non-targets marked.")


def _write(found: list[Verification], file: Path, by_side: bool) -> None:
    trials = [(each.speaker, each.sample) for each in found if each.score is not None]
    write_scores(file, trials, (each.score for each in found if each.score is not None), by_side)
    if left_out := len(found) - len(trials):
        log.warning("%d trials have no score, and are not in %s.", left_out, file)
