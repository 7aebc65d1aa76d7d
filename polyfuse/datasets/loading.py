"""Turns the `DATA` and `PATH` arguments into samples."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.keys import file_digest
from polyfuse.datasets.checks import require_one_label_each
from polyfuse.datasets.folders import AUDIO_SUFFIXES, files_under, folder_samples
from polyfuse.datasets.kaldi import kaldi_folder, kaldi_samples
from polyfuse.datasets.manifests import manifest_samples
from polyfuse.datasets.samples import Dataset, Sample, as_text
from polyfuse.datasets.table_folders import TableFolder, table_files
from polyfuse.datasets.text import WORKBOOK_SUFFIXES, fault_at, require_file

log = logging.getLogger(__name__)

AnyPath: TypeAlias = str | os.PathLike[str]

_MANIFEST_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)


class Source:
    """A folder of files, a manifest, a Kaldi data directory, or a folder of tables."""

    def __init__(self, path: AnyPath, channel: int | None = None) -> None:
        self.path, self.channel = _existing(path), channel
        #: Whether a folder's files count whatever they are, and not only if they are audio.
        self.any_file = False

    @cached_property
    def table(self) -> TableFolder | None:
        """The folder's tables, if it has a table of labels."""
        is_folder = self.path.is_dir() and not kaldi_folder(self.path)
        is_tables = is_folder and "labels" in table_files(self.path)
        return TableFolder(self.path) if is_tables else None

    def dataset(self, split: str) -> Dataset:
        """Return the samples that may play a role: all, unless a manifest gives splits."""
        chosen = [sample for sample in self._samples if sample.split in ("", split)]
        if not chosen:
            raise DataError(f"{self.path} has no rows whose split is '{split}'. Add some.")
        if self.table:
            return Dataset(as_text(self.path), tuple(sorted(chosen, key=lambda s: (s.label, s.id))))
        for sample in chosen:
            if sample.row and not os.path.exists(sample.path):  # noqa: PTH110 - Path may raise
                cause = f"there is no file '{sample.path}'. Paths start from the manifest's folder."
                raise fault_at(self.path, sample.row, cause)
        return dataset_of(chosen, as_text(self.path))

    def companion(self, split: str, given: AnyPath | None) -> Dataset | None:
        """Return the data given for a role, else this manifest's own rows for it, if any."""
        if given is not None:
            other = Source(given, self.channel)
            other.any_file = self.any_file
            if bool(other.table) != bool(self.table):
                raise DataError(f"Of {self.path} and {given}, one holds tables and one does not.")
            return other.dataset(split)
        return self.dataset(split) if any(s.split == split for s in self._samples) else None

    @cached_property
    def _samples(self) -> list[Sample]:
        if self.table:
            return self.table.samples()
        if self.path.suffix.lower() in AUDIO_SUFFIXES and self.path.is_file():
            raise DataError(
                f"{self.path} is one recording. Give a folder of speakers or a manifest."
            )
        if kaldi := kaldi_folder(self.path):
            samples = kaldi_samples(kaldi)
        elif not self.path.is_dir():
            samples = manifest_samples(self.path)
        elif not (samples := folder_samples(self.path, self.any_file)) and (
            workbook := table_files(self.path, WORKBOOK_SUFFIXES).get("labels")
        ):
            require_file(workbook)
        if not samples:
            raise DataError(
                f"{self.path} holds no recordings. Give a folder of speakers or a manifest."
            )
        return on_channel(samples, self.channel)


def dataset_of(samples: Sequence[Sample], source: str) -> Dataset:
    """Put labelled samples in order, less any copies, which would leak between folds."""
    digests = {path: _digest(path) for path in {sample.path for sample in samples}}
    hashed = (replace(s, label=normal_label(s.label), digest=digests[s.path]) for s in samples)
    kept: dict[object, Sample] = {}
    copies = []
    for s in sorted(hashed, key=lambda s: (s.label, s.session, s.path.name, s.path, s.start)):
        if kept.setdefault((s.label, s.digest, s.start, s.end, s.channel), s) is not s:
            copies.append(s.name)
    if copies:
        log.warning("Left out, as copies of other recordings: %s.", listing(copies, most=3))
    dataset = Dataset(source, tuple(kept.values()))
    require_one_label_each(dataset)
    return dataset


def listed_samples(
    paths: AnyPath | Iterable[AnyPath],
    splits: Sequence[str] = ("test", "strangers"),
    any_file: bool = False,
    channel: int | None = None,
) -> list[Sample]:
    """Expand folders, manifests and Kaldi directories, in order. None needs a label."""
    samples, given = [], existing_paths(paths)
    # Excel saves "Unicode text" as .txt. Among other paths, that is more likely a transcript.
    manifests = (*_MANIFEST_SUFFIXES, *([".txt"] if len(given) == 1 and not any_file else []))
    for path in given:
        if kaldi := kaldi_folder(path):
            found = kaldi_samples(kaldi, labelled=False)
        elif path.is_dir():
            found = [Sample(file) for file in files_under(path, any_file)]
        elif path.suffix.lower() in manifests:
            rows = manifest_samples(path, labelled=False)
            found = [row for row in rows if row.split in ("", *splits)]
        else:
            found = [Sample(path)]
        if not found:
            raise DataError(f"{path} holds no recordings. Give audio files, or a folder of them.")
        samples += found
    return on_channel(samples, channel)


def on_channel(samples: list[Sample], channel: int | None) -> list[Sample]:
    """Apply --channel to the samples that do not name their own."""
    if channel is None:
        return samples
    if channel < 1:
        raise UsageError("--channel counts from 1: the left is 1, and the right is 2.")
    return [replace(sample, channel=sample.channel or int(channel)) for sample in samples]


def existing_paths(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return list(map(_existing, [paths] if isinstance(paths, str | os.PathLike) else paths))


def _existing(path: AnyPath) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - Path takes "" for the current folder
        raise DataError(f"There is no file or folder '{path}'. Check the path.")
    return Path(path)


def normal_label(label: str) -> str:
    """Join accents to their letters, which macOS splits in file names."""
    return unicodedata.normalize("NFC", as_text(label))


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(f"Cannot read {path}: {cause}. Check the path, or leave it out.") from None
