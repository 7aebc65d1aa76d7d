"""Finds the recordings that a trial list names."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.folders import AUDIO_SUFFIXES, files_under
from polyfuse.datasets.kaldi import kaldi_folder, kaldi_samples
from polyfuse.datasets.loading import AnyPath, on_channel
from polyfuse.datasets.samples import Sample, as_text
from polyfuse.datasets.text import normal, written_path
from polyfuse.datasets.trial_files import split_side


class Recordings:
    """Those that the list `file` may name under `root`: by path, by id, or as Kaldi utterances."""

    def __init__(self, file: Path, root: AnyPath | None, channel: int | None) -> None:
        self.root = file.parent if root is None else Path(root)
        self.file = file
        self.channel = channel
        kaldi = kaldi_folder(self.root)
        self._utterances = {s.id: s for s in kaldi_samples(kaldi, labelled=False)} if kaldi else {}

    def named(self, names: Iterable[str]) -> dict[str, Sample]:
        samples, missing = {}, []
        for name in names:
            recording, channel = split_side(name)
            if sample := self._find(recording):
                samples[name] = replace(sample, channel=channel) if channel else sample
            else:
                missing.append(recording)
        if missing:
            raise DataError(
                f"{self.file} names recordings that are not in {self.root}: "
                f"{listing(dict.fromkeys(missing), most=3)}. Say where they are with --root."
            )
        return dict(zip(samples, on_channel([*samples.values()], self.channel), strict=True))

    def _find(self, name: str) -> Sample | None:
        spellings = dict.fromkeys([name, *normal([name])])
        for spelling in spellings:
            if spelling in self._utterances:
                return self._utterances[spelling]
            if os.path.isfile(path := self._path(spelling)):  # noqa: PTH113 - Path may raise
                return Sample(path)
        found = self._stand_ins(path, is_id=path.name == spelling)
        if found[1:]:
            raise DataError(
                f"In {self.file}, {name} may mean {listing(map(as_text, found), most=3)}. "
                "Write its whole path, or give a --root that holds only one."
            )
        return Sample(found[0]) if found else None

    def _path(self, name: str) -> Path:
        try:
            return written_path(self.root, name)
        except ValueError as cause:
            raise DataError(f"{self.file}: {cause}") from None

    def _stand_ins(self, path: Path, is_id: bool) -> list[Path]:
        """Return the recordings that a path which does not exist may mean.

        CN-Celeb's list says `.wav` of FLAC files. It and NIST's also give a bare id, with neither
        folder nor extension. Only an id is sought in other folders, since many a `1.wav` exists.
        """
        has_suffix = path.suffix.lower() in AUDIO_SUFFIXES
        if is_id and not has_suffix:
            return self._by_id.get(path.name, [])
        stem = path.with_suffix("") if has_suffix else path
        others = (f"{stem}{suffix}" for suffix in sorted(AUDIO_SUFFIXES))
        return [Path(other) for other in others if os.path.isfile(other)]  # noqa: PTH113

    @cached_property
    def _by_id(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in files_under(self.root, any_file=False) if self.root.is_dir() else ():
            found[normal([path.stem])[0]].append(path)
        return found
