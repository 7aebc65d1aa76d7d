"""Stores the fusions of score files as models, beside those that name speakers."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from sqlalchemy import Connection

from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.profiles import QUANTILES, Profiles
from polyfuse.storage.database import Store
from polyfuse.storage.key_results import KeyResults, write_key_run
from polyfuse.storage.model_format import FORMAT
from polyfuse.storage.model_validation import ScoreFusionShape
from polyfuse.storage.models import add_version, stored_data
from polyfuse.storage.names import ModelRef
from polyfuse.storage.runs import Run
from polyfuse.storage.state import pack


@dataclass(frozen=True)
class ScoreFusion:
    """A calibration, and the files that it was fitted to, in order."""

    systems: list[str]
    calibration: Calibration
    #: None in a fusion that was stored by polyfuse 0.1.
    profiles: Profiles | None


class _ProfilesShape(msgspec.Struct):
    quantiles: Any
    trials: Annotated[int, msgspec.Meta(ge=1, le=10**12)]

    def restored(self, systems: int) -> Profiles:
        quantiles = self.quantiles
        if not isinstance(quantiles, np.ndarray) or quantiles.shape != (systems, 2, QUANTILES):
            raise ValueError("it lacks its systems' quantiles")
        if not (np.abs(quantiles) < 1e30).all():
            raise ValueError("an array holds NaN or infinity")
        return Profiles(quantiles.astype(float), self.trials)


def save_fusion(
    store: Store, name: str, fusion: ScoreFusion, run: Run, results: KeyResults
) -> tuple[ModelRef, int]:
    with store.writing() as connection:
        ref = add_fusion(connection, name, fusion)
        return ref, write_key_run(connection, run, ref.id, results)


def load_fusion(store: Store, name: str) -> tuple[ModelRef, ScoreFusion]:
    with stored_data(store, name, "scores") as (ref, data):
        return ref, restore_fusion(data)


def add_fusion(connection: Connection, name: str, fusion: ScoreFusion) -> ModelRef:
    data = pack({"format": FORMAT, **asdict(fusion)})
    together = " + ".join(fusion.systems)
    return add_version(
        connection, name, "scores", data, combiner="logistic", correspondency=together, classes=2
    )


def restore_fusion(data: dict[str, Any]) -> ScoreFusion:
    found = msgspec.convert(data, ScoreFusionShape)
    systems = len(found.systems)
    profiles = msgspec.convert(data.get("profiles"), _ProfilesShape | None)
    calibration = found.calibration.restored(systems)
    return ScoreFusion(found.systems, calibration, profiles.restored(systems) if profiles else None)
