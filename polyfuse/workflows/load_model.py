"""Loads a model once, for a program to ask as often as it likes."""

import os
from pathlib import Path
from typing import Any

from polyfuse.core.model import Model
from polyfuse.datasets.loading import AnyPath, Inputs
from polyfuse.extraction.kinds import kind_of
from polyfuse.scoring.claims import claims_of, verify_claims
from polyfuse.scoring.identification import Question, identify_samples
from polyfuse.scoring.turns import timeline_kind, turns_of
from polyfuse.storage.database import Store
from polyfuse.storage.export import open_export
from polyfuse.storage.models import stored_model
from polyfuse.storage.timelines import Turn


def load_model(
    name: AnyPath, *, encoder: AnyPath | None = None, store: AnyPath | None = None
) -> "LoadedModel":
    """Load `NAME` or `NAME@2` from the store, or a file from `export_model`."""
    path = Path(name)
    is_file = store is None and (path.suffix == ".polyfuse" or bool(path.suffix and path.is_file()))
    if isinstance(name, os.PathLike) or is_file:
        stored = stored_model(*open_export(path), encoder)
    else:
        stored = stored_model(Store(store), name, encoder)
    return LoadedModel(stored.ref.name, stored.ref.version, stored.model)


class LoadedModel:
    """A model in memory. Any number of threads may call it, and each works on its own.

    `audio` is a path, bytes, a binary file, or an array of samples at `rate` Hz. A model of tables
    takes a DataFrame or a dict of them, one a view, and answers with a list, one a row. The other
    options are those of the functions of the same names.
    """

    def __init__(self, name: str, version: int, model: Model) -> None:
        self.name = name
        self.version = version
        self.classes = model.classes
        self._model = model
        self._kind = kind_of(model)

    def __repr__(self) -> str:
        return f"<LoadedModel {self}: {len(self.classes)} {self._kind.nouns.labels}>"

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def identify(
        self,
        audio: Inputs,
        *,
        rate: int | None = None,
        top: int = 3,
        closed_set: bool = False,
        false_accept: float | None = None,
        explain: bool = False,
        channel: int | None = None,
    ) -> Any:
        """Return an `Identification`."""
        question = Question(self._model.test_for_strangers(closed_set, false_accept), top, explain)
        samples = self._kind.listed_alone(audio, channel, rate)
        return self._kind.answer(identify_samples(self._model, samples, question))

    def verify(
        self,
        speaker: str,
        audio: Inputs,
        *,
        rate: int | None = None,
        false_accept: float | None = None,
        channel: int | None = None,
    ) -> Any:
        """Return a `Verification`."""
        threshold = self._model.claim_threshold(false_accept)
        samples = self._kind.listed_alone(audio, channel, rate)
        claims = claims_of(self._model, str(self), speaker, samples)
        return self._kind.answer(verify_claims(self._model, claims, threshold))

    def timeline(
        self,
        audio: Inputs,
        *,
        rate: int | None = None,
        closed_set: bool = False,
        false_accept: float | None = None,
        channel: int | None = None,
    ) -> list[Turn]:
        """Say who speaks when."""
        threshold = self._model.test_for_strangers(closed_set, false_accept)
        [sample] = timeline_kind(self._model).listed_alone(audio, channel, rate)
        return turns_of(self._model, sample, threshold)
