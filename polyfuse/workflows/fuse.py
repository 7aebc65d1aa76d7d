"""Fuses and calibrates verification score files from any toolkit."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from polyfuse.core.arrays import Bools, Floats
from polyfuse.core.errors import UsageError
from polyfuse.core.keys import file_digest
from polyfuse.core.uncertainty import Groups
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.detection import Costs
from polyfuse.core.verification.figures import trial_figures
from polyfuse.core.verification.profiles import Profiles
from polyfuse.core.versions import package_versions
from polyfuse.datasets.loading import AnyPath
from polyfuse.datasets.outputs import require_spare_file
from polyfuse.datasets.samples import as_text
from polyfuse.datasets.systems import order_by_name, require_own_scores
from polyfuse.datasets.trials import (
    ScoredKey,
    Trial,
    is_own_key,
    read_scored_key,
    read_scores,
    write_scores,
)
from polyfuse.storage.database import Store
from polyfuse.storage.key_results import KeyResults
from polyfuse.storage.names import ModelRef, require_valid_name
from polyfuse.storage.queries import Result, read_results
from polyfuse.storage.runs import Run
from polyfuse.storage.score_fusions import ScoreFusion, load_fusion, save_fusion
from polyfuse.training.options import command_line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fused:
    """A stored fusion, its results if it was just fitted, and any trials that it was applied to."""

    name: str
    version: int
    #: Each file's weight. An LLR is the weighted sum of the scores, plus `bias`.
    weights: list[float]
    bias: float
    results: list[Result]
    #: Who is claimed and what is tested, and the LLR of each.
    trials: list[Trial] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


def fuse(
    scores: Sequence[AnyPath] = (),
    *,
    key: AnyPath | None = None,
    apply: Sequence[AnyPath] = (),
    name: str = "fusion",
    output: AnyPath | None = None,
    target_prior: float = 0.01,
    miss_cost: float = 1,
    false_accept_cost: float = 1,
    store: AnyPath | None = None,
) -> Fused:
    """Fit a fusion to score files and their `key`, apply one to new files, or both.

    Files in `apply` are matched to those that were fitted by name, or else by order. With no
    `scores`, the stored model `name` is applied. `output` names a score file to write.
    """
    costs = Costs(float(target_prior), float(miss_cost), float(false_accept_cost))
    files, new, database = _paths(scores), _paths(apply), Store(store)
    if files and key is None and is_own_key(files[0]):
        key = files[0]
    if bool(files) != (key is not None) or not (files or new) or (output is not None and not new):
        raise UsageError(
            "Give score files and --key to fit a fusion, and --apply files to use one."
        )
    if output is not None:
        require_spare_file(output, [*files, *new, key, database.path])
    results: list[Result] = []
    if key is None:
        ref, fusion = load_fusion(database, name)
        trials, matrix = _new_scores(new, fusion)
    else:
        require_valid_name(name)
        scored = read_scored_key(Path(key), files)
        database.require_writable()
        fusion = ScoreFusion(
            [as_text(file) for file in files],
            Calibration.fit(scored.scores, scored.is_target),
            Profiles.fit(scored.scores, scored.is_target),
        )
        trials, matrix = _new_scores(new, fusion)
        ref, number = _save(database, name, fusion, scored, Path(key), costs)
        results = read_results(database, number)
    calibration = fusion.calibration
    llrs = calibration.llrs(matrix).tolist() if new else []
    if output is not None:
        write_scores(Path(output), trials, llrs)
    bias = float(calibration.bias - calibration.weights @ calibration.centres)
    return Fused(ref.name, ref.version, calibration.weights.tolist(), bias, results, trials, llrs)


def _paths(files: Sequence[AnyPath] | AnyPath) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]


def _new_scores(files: list[Path], fusion: ScoreFusion) -> tuple[list[Trial], Floats]:
    """Return the trials in the first file's order, and their scores in the systems' order."""
    if not files:
        return [], np.empty((0, 0))
    systems, names = fusion.systems, [as_text(file) for file in files]
    if len(files) != len(systems):
        raise UsageError(f"--apply needs one file for each of {', '.join(systems)}, in that order.")
    order = order_by_name(systems, names)
    trials, scores = read_scores(files)
    names, scores = [names[at] for at in order], scores[order]
    if order != sorted(order):
        pairs = (f"{name} for {system}" for name, system in zip(names, systems, strict=True))
        log.info("Going by their names, took %s.", ", ".join(pairs))
    if fusion.profiles:
        require_own_scores(fusion.profiles, systems, names, scores)
    return trials, scores


def _save(
    store: Store, name: str, fusion: ScoreFusion, key: ScoredKey, file: Path, costs: Costs
) -> tuple[ModelRef, int]:
    scores, is_target = key.scores, key.is_target
    speakers = Groups(key.speakers)
    systems = [
        {"system": system, "kind": "member", "correspondency": system}
        | trial_figures(row, is_target, speakers, costs, calibrated=False)
        for system, row in zip(fusion.systems, scores, strict=True)
    ]
    names = {"system": "logistic", "kind": "fusion", "correspondency": " + ".join(fusion.systems)}
    systems.append(
        names | trial_figures(_out_of_fold(scores, is_target), is_target, speakers, costs)
    )
    settings = {
        "command": command_line("fuse", *fusion.systems, key=file, name=name),
        **asdict(costs),
    }
    run = Run("fuse", (), (), settings, package_versions())
    results = KeyResults("tune", as_text(file), file_digest(file), len(is_target), systems)
    return save_fusion(store, name, fusion, run, results)


def _out_of_fold(scores: Floats, is_target: Bools) -> Floats:
    """Fuse each half of the targets and of the others with weights from the other half."""
    ranks = np.where(
        is_target, is_target.cumsum() / is_target.sum(), (~is_target).cumsum() / (~is_target).sum()
    )
    llrs = np.zeros(len(is_target))
    for held in (ranks <= 0.5, ranks > 0.5):
        llrs[held] = Calibration.fit(scores[:, ~held], is_target[~held]).llrs(scores[:, held])
    return llrs
