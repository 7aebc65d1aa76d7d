"""Turns the `DATA` and `PATH` arguments into samples."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from polyfuse.core.errors import DataError
from polyfuse.datasets.folders import AUDIO_SUFFIXES, audio_files, folder_samples
from polyfuse.datasets.manifests import manifest_samples
from polyfuse.datasets.samples import Dataset, Sample, as_text

AnyPath: TypeAlias = str | os.PathLike[str]

_MANIFEST_SUFFIXES = (".csv", ".tsv")


class Source:
    """A folder or a manifest."""

    def __init__(self, path: AnyPath) -> None:
        self.path = _existing(path)

    def dataset(self, split: str) -> Dataset:
        """Return the samples that may play a role: all, unless a manifest gives splits."""
        chosen = [sample for sample in self._samples if sample.split in ("", split)]
        if not chosen:
            raise DataError(f"{self.path} has no rows whose split is '{split}'. Add some.")
        digests = {path: _digest(path) for path in {sample.path for sample in chosen}}
        samples = (replace(s, label=_text(s.label), digest=digests[s.path]) for s in chosen)
        ordered = sorted(samples, key=lambda s: (s.label, s.session, s.path.name, s.path, s.start))
        return Dataset(as_text(self.path), tuple(ordered))

    def companion(self, split: str, given: AnyPath | None) -> Dataset | None:
        """Return the data given for a role, else this manifest's own rows for it, if any."""
        if given is not None:
            return Source(given).dataset(split)
        return self.dataset(split) if any(s.split == split for s in self._samples) else None

    @cached_property
    def _samples(self) -> list[Sample]:
        if self.path.suffix.lower() in AUDIO_SUFFIXES and self.path.is_file():
            raise DataError(
                f"{self.path} is one recording. Give a folder of speakers or a manifest."
            )
        samples = folder_samples(self.path) if self.path.is_dir() else manifest_samples(self.path)
        if not samples:
            raise DataError(
                f"{self.path} holds no recordings. Give a folder of speakers or a manifest."
            )
        return samples


def unlabelled_samples(paths: Iterable[AnyPath]) -> list[Sample]:
    """Expand recordings, folders and manifests, keeping their order."""
    samples = []
    for path in map(_existing, paths):
        if path.is_dir():
            found = [Sample(file) for file in audio_files(path)]
        elif path.suffix.lower() in _MANIFEST_SUFFIXES:
            rows = manifest_samples(path, labelled=False)
            found = [row for row in rows if row.split in ("", "test", "strangers")]
        else:
            found = [Sample(path)]
        if not found:
            raise DataError(f"{path} holds no recordings. Give audio files, or a folder of them.")
        samples += found
    return samples


def _existing(path: AnyPath) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - Path takes "" for the current folder
        raise DataError(f"There is no file or folder '{path}'. Check the path.")
    return Path(path)


def _text(label: str) -> str:
    # macOS splits accents from their letters in file names; other systems do not.
    return unicodedata.normalize("NFC", as_text(label))


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(f"Cannot read {path}: {cause}. Check the path, or leave it out.") from None
