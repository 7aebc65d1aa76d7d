"""Labelled data, as the `DATA` argument names it."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from polyfuse.core.errors import DataError
from polyfuse.datasets import nouns
from polyfuse.datasets.folders import AUDIO_SUFFIXES, folder_samples
from polyfuse.datasets.kaldi import kaldi_folder, kaldi_samples
from polyfuse.datasets.loading import AnyPath, dataset_of, existing_paths, on_channel
from polyfuse.datasets.manifests import manifest_samples
from polyfuse.datasets.samples import Dataset, Sample, as_text
from polyfuse.datasets.table_folders import TableFolder, table_files
from polyfuse.datasets.text import WORKBOOK_SUFFIXES, fault_at, require_file


def open_source(path: AnyPath, channel: int | None = None) -> "Source":
    [found] = existing_paths(path)
    has_labels = found.is_dir() and not kaldi_folder(found) and "labels" in table_files(found)
    return TableSource(found) if has_labels else FileSource(found, channel)


@dataclass
class Source(ABC):
    path: Path

    def dataset(self, split: str) -> Dataset:
        """Return the samples that may play a role: all, unless they have splits."""
        if not (chosen := [sample for sample in self._samples if sample.split in ("", split)]):
            raise DataError(f"{self.path} has no rows whose split is '{split}'. Add some.")
        return self._dataset(chosen)

    def companion(self, split: str, given: AnyPath | None) -> Dataset | None:
        """Return the data given for a role, else this source's own rows for it, if any."""
        if given is None:
            return self.dataset(split) if any(s.split == split for s in self._samples) else None
        if type(other := open_source(given)) is not type(self):
            raise DataError(f"Of {self.path} and {given}, one holds tables and one does not.")
        return self._read_alike(other.path).dataset(split)

    @cached_property
    def _samples(self) -> list[Sample]:
        return self._listed()

    @abstractmethod
    def _listed(self) -> list[Sample]: ...

    @abstractmethod
    def _dataset(self, samples: list[Sample]) -> Dataset: ...

    @abstractmethod
    def _read_alike(self, path: Path) -> "Source": ...


@dataclass
class TableSource(Source):
    """A folder of tables."""

    @cached_property
    def tables(self) -> TableFolder:
        return TableFolder(self.path)

    def _listed(self) -> list[Sample]:
        return self.tables.samples()

    def _dataset(self, samples: list[Sample]) -> Dataset:
        in_order = sorted(samples, key=lambda row: (row.label, row.id))
        return Dataset(as_text(self.path), tuple(in_order), nouns.OF_ROWS)

    def _read_alike(self, path: Path) -> Source:
        other = TableSource(path)
        other.tables.compared |= self.tables.compared
        return other


@dataclass
class FileSource(Source):
    """A folder of files, a manifest, or a Kaldi data directory."""

    channel: int | None = None
    #: Whether a folder's files count whatever they are, and not only if they are audio.
    any_file: bool = False

    @property
    def _nouns(self) -> nouns.Nouns:
        return nouns.OF_FILES if self.any_file else nouns.OF_AUDIO

    def _listed(self) -> list[Sample]:
        advice = f"Give a folder of {self._nouns.labels} or a manifest."
        if self.path.suffix.lower() in AUDIO_SUFFIXES and self.path.is_file():
            raise DataError(f"{self.path} is one recording. {advice}")
        if kaldi := kaldi_folder(self.path):
            samples = kaldi_samples(kaldi)
        elif not self.path.is_dir():
            samples = manifest_samples(self.path)
        elif not (samples := folder_samples(self.path, self.any_file)) and (
            workbook := table_files(self.path, WORKBOOK_SUFFIXES).get("labels")
        ):
            require_file(workbook)
        if not samples:
            raise DataError(f"{self.path} holds no {self._nouns.sample}s. {advice}")
        return on_channel(samples, self.channel)

    def _dataset(self, samples: list[Sample]) -> Dataset:
        """A few missing files are found unreadable later. If most are, the paths are wrong."""
        missing = [s for s in samples if s.row and not os.path.exists(s.path)]  # noqa: PTH110
        if 2 * len(missing) >= len(samples):
            cause = f"there is no file '{missing[0].path}'. Paths start from the manifest's folder."
            raise fault_at(self.path, missing[0].row, cause)
        return dataset_of(samples, as_text(self.path), self._nouns)

    def _read_alike(self, path: Path) -> Source:
        return replace(self, path=path)
