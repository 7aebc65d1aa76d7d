"""Measures, stores and draws what `verify` found on a list that says which trials are targets."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from polyfuse.core.errors import DataError, StoreError
from polyfuse.core.findings import Row
from polyfuse.core.keys import file_digest
from polyfuse.core.parts import correspondency_name
from polyfuse.core.uncertainty import Groups
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.figures import trial_figures
from polyfuse.core.verification.verifier import Verifier
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.samples import Dataset, Sample, as_text
from polyfuse.extraction.kinds import kind_of
from polyfuse.measuring.plots import draw_curves
from polyfuse.scoring.claims import Claim, Verification
from polyfuse.storage.database import Store
from polyfuse.storage.key_results import KeyResults, write_key_run
from polyfuse.storage.models import StoredModel, read_origin
from polyfuse.storage.queries import Curve
from polyfuse.training.corpus import require_new
from polyfuse.training.options import command_line
from polyfuse.training.plan import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrialRun:
    """The trials of a list that have a score: some targets, and some not."""

    stored: StoredModel
    file: Path
    normalisation: str
    #: Each one's class. Those past the model's own were enrolled on the spot.
    claimed: Sequence[int]
    samples: Sequence[Sample]
    scores: Sequence[float]
    targets: Sequence[bool]

    @classmethod
    def of(
        cls,
        stored: StoredModel,
        file: Path,
        verifier: Verifier,
        claims: Sequence[Claim],
        found: Sequence[Verification],
    ) -> "TrialRun | None":
        """Take the trials that have a score, if both kinds are among them."""
        scored = [
            (claim.claimed, claim.sample, each.score, each.target)
            for claim, each in zip(claims, found, strict=True)
            if each.score is not None
        ]
        if {target for *_, target in scored} != {True, False}:
            return None
        return cls(stored, file, verifier.normaliser.method, *zip(*scored, strict=True))

    def report(self, store: Store, channel: int | None, plot: AnyPath | None) -> None:
        """Trouble with storing the run is told, and costs the caller no score."""
        result = self._result()
        figures = (result[name] for name in ("eer", "min_dcf", "dcf", "cllr"))
        message = "%d trials: EER %.2f%%, minDCF %.3f, DCF %.3f, Cllr %.3f."
        log.info(message, len(self.scores), *figures)
        try:
            log.info("Stored as run %d.", self._save(store, channel, result))
        except (StoreError, DataError, OSError) as cause:
            log.warning("These figures are not stored. %s", cause)
        if plot is not None:
            names = (result[name] for name in ("system", "kind", "normalisation", "eer", "curve"))
            draw_curves([Curve(*names)], plot)

    def _result(self) -> Row:
        model = self.stored.model
        speakers = Groups(np.array(self.claimed))
        return {
            "system": model.fusion.part.name,
            "kind": "fusion",
            "correspondency": correspondency_name(member.pair for member in model.members),
            "normalisation": self.normalisation,
            **trial_figures(np.array(self.scores), np.array(self.targets), speakers, Costs()),
        }

    def _save(self, store: Store, channel: int | None, result: Row) -> int:
        store.require_writable()
        ref = self.stored.ref
        source = as_text(self.file)
        digest = cache(file_digest)
        hashed = {s: replace(s, digest=digest(s.path)) for s in dict.fromkeys(self.samples)}
        tested = Dataset(source, (*hashed.values(),))
        require_new(kind_of(self.stored.model), tested, read_origin(store, ref).splits)
        # Only a target trial says whose a recording is. No other could be forgotten with them.
        labels = self.stored.model.classes
        trials = zip(self.samples, self.claimed, self.targets, strict=True)
        known = dict.fromkeys((s, k) for s, k, is_target in trials if is_target and k < len(labels))
        recordings = [replace(hashed[sample], label=labels[k]) for sample, k in known]
        results = KeyResults(
            "test", source, digest(self.file), len(self.scores), [result], recordings
        )
        # Paths may name people, so they are kept with the data, which `forget` removes.
        command = command_line("verify", ref, trials="LIST", root="FOLDER", channel=channel)
        plan = Plan.of_model(self.stored.model)
        run = plan.run("verify", (), (), command=command, **asdict(Costs()))
        with store.writing() as connection:
            return write_key_run(connection, run, ref.id, results)
