"""Turns the `PATH` arguments, and audio held in memory, into samples."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, TypeAlias

from polyfuse.audio.memory import Sound
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.keys import file_digest
from polyfuse.datasets.checks import require_one_label_each
from polyfuse.datasets.folders import files_under
from polyfuse.datasets.kaldi import kaldi_folder, kaldi_samples
from polyfuse.datasets.manifests import manifest_samples
from polyfuse.datasets.nouns import Nouns
from polyfuse.datasets.samples import Dataset, Sample, as_text
from polyfuse.datasets.text import WORKBOOK_SUFFIXES

log = logging.getLogger(__name__)

AnyPath: TypeAlias = str | os.PathLike[str]
#: A path, bytes, a binary file, an array or DataFrames; or, where several are taken, a list.
Inputs: TypeAlias = Any

_MANIFEST_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
# A part of a file, as `Sample.name` writes it.
_FRAGMENT = re.compile(r"(.+)#(?:t=(\d+\.?\d*)(?:,(\d+\.?\d*))?)?&?(?:channel=([1-9]\d*))?")


def dataset_of(samples: Sequence[Sample], source: str, nouns: Nouns) -> Dataset:
    """Hash labelled samples, and put them in order."""
    digest = cache(digest_of)
    hashed = [replace(s, label=normal_label(s.label), digest=digest(s.origin)) for s in samples]
    hashed.sort(key=lambda s: (s.label, s.session, s.path.name, s.path, s.start))
    return without_copies(Dataset(source, tuple(hashed), nouns))


def without_copies(dataset: Dataset) -> Dataset:
    """Leave out copies, which would leak between folds, and refuse one under another label."""
    kept: dict[object, Sample] = {}
    copies = []
    for s in dataset.samples:
        if kept.setdefault((s.label, s.identity or s.path, s.start, s.end, s.channel), s) is not s:
            copies.append(s.name)
    if copies:
        names = listing(copies, most=3)
        log.warning("Left out, as copies of other %ss: %s.", dataset.nouns.sample, names)
    dataset = replace(dataset, samples=tuple(kept.values()))
    require_one_label_each(dataset)
    return dataset


def digest_of(origin: Path | Sound) -> str:
    """Hash a file's bytes. One that has none, or cannot be opened, is reported when it is read."""
    if isinstance(origin, Sound):
        return origin.digest()
    with suppress(OSError, ValueError):
        return file_digest(origin) if origin.stat().st_size else ""
    return ""


def listed_samples(
    inputs: Inputs,
    splits: Sequence[str] = ("test", "strangers"),
    any_file: bool = False,
    channel: int | None = None,
    rate: Any = None,
) -> list[Sample]:
    """Expand folders, manifests and Kaldi directories, in order. None needs a label."""
    given = [one_sample(each, rate) for each in _separately(inputs)]
    # Excel saves "Unicode text" as .txt. Among other paths, that is more likely a transcript.
    manifests = (*_MANIFEST_SUFFIXES, *([".txt"] if len(given) == 1 and not any_file else []))
    samples = []
    for sample in given:
        path = sample.path
        if sample != Sample(path):
            found = [sample]
        elif kaldi := kaldi_folder(path):
            found = kaldi_samples(kaldi, labelled=False)
        elif path.is_dir():
            found = [Sample(file) for file in files_under(path, any_file)]
        elif path.suffix.lower() in manifests:
            rows = manifest_samples(path, labelled=False)
            found = [row for row in rows if row.split in ("", *splits)]
        else:
            found = [sample]
        if not found:
            what = "files. Give" if any_file else "recordings. Give audio"
            raise DataError(f"{path} holds no {what} files, or a folder of them.")
        samples += found
    return on_channel(samples, channel)


def one_sample(given: Any, rate: Any = None) -> Sample:
    """Take a path, a part of a file as `identify` names it, or audio held in memory."""
    if not isinstance(given, str | os.PathLike):
        sound = Sound.of(given, rate)
        return Sample(Path(sound.name), sound=sound)
    if rate is not None:
        raise UsageError(f"A rate goes only with an array: {given} has its own. Leave it out.")
    if os.path.exists(given) or not (part := _FRAGMENT.fullmatch(os.fspath(given))):  # noqa: PTH110
        return Sample(_existing(given))
    path, start, end, channel = part.groups()
    if end and float(end) <= float(start):
        raise DataError(f"{given} ends before it starts. Correct its times.")
    return Sample(
        _existing(path),
        start=float(start or 0),
        end=float(end) if end else None,
        channel=int(channel) if channel else None,
    )


def _separately(inputs: Inputs) -> list[Any]:
    """Tell several inputs from one that can be iterated too, such as a list of numbers."""
    is_one = isinstance(inputs, str | os.PathLike | bytes | bytearray | memoryview)
    if is_one or hasattr(inputs, "read") or not isinstance(inputs, Iterable):
        return [inputs]
    if hasattr(inputs, "__array__") and not isinstance(next(iter(inputs), 0), str | os.PathLike):
        return [inputs]
    items = list(inputs)
    return [items] if items and isinstance(items[0], Number | list | tuple) else items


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
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"This takes a path, and not a {type(path).__name__}.")
    if not os.path.exists(path):  # noqa: PTH110 - Path takes "" for the current folder
        raise DataError(f"There is no file or folder '{path}'. Check the path.")
    return Path(path)


def normal_label(label: str) -> str:
    """Join accents to their letters, which macOS splits in file names."""
    return unicodedata.normalize("NFC", as_text(label))
