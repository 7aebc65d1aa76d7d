"""Kaldi data directories: `wav.scp`, `utt2spk` and, optionally, `segments`."""

import math
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from polyfuse.core.errors import DataError
from polyfuse.datasets.manifests import LATEST_SECOND
from polyfuse.datasets.samples import Sample
from polyfuse.datasets.tables import shown
from polyfuse.datasets.text import read_blocks, written_path


@dataclass(frozen=True, slots=True)
class _Entry:
    """What follows the id on a line."""

    file: Path
    line: int
    text: str

    def fault(self, cause: str) -> DataError:
        return DataError(f"{self.file}, line {self.line}: {cause}")


def kaldi_folder(path: Path) -> Path | None:
    """Return the data directory that a path names, by itself or by its `wav.scp`."""
    folder = path.parent if path.name == "wav.scp" else path
    return folder if os.path.lexists(folder / "wav.scp") else None


def kaldi_samples(folder: Path, labelled: bool = True) -> list[Sample]:
    """Return the utterances in order. Unless `labelled`, speakers and audio may be missing."""
    listed = recordings = _entries(folder / "wav.scp")
    samples = {name: Sample(_audio(entry), id=name) for name, entry in recordings.items()}
    sources = recordings
    if os.path.lexists(folder / "segments"):
        listed = _entries(folder / "segments")
        samples = {name: _segment(name, entry, samples) for name, entry in listed.items()}
        sources = {sample.session: recordings[sample.session] for sample in samples.values()}
    if labelled:
        for sample in samples.values():
            if not os.path.isfile(sample.path):  # noqa: PTH113 - Path raises on a long name
                entry = sources[sample.session or sample.id]
                raise entry.fault(
                    f"there is no file {shown(entry.text)}. A relative path starts from the "
                    f"working directory, or from {folder}."
                )
    elif not os.path.lexists(folder / "utt2spk"):
        return list(samples.values())
    speakers = _entries(folder / "utt2spk")
    _require_all(listed, speakers, "has no speaker in utt2spk")
    _require_all(speakers, listed, f"is not in {next(iter(listed.values())).file.name}")
    return [replace(sample, label=_speaker(speakers[name])) for name, sample in samples.items()]


def _entries(file: Path) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    lines = (line for block in read_blocks(file) for line in block.split("\n")[:-1])
    for number, line in enumerate(lines, start=1):
        if fields := line.strip().split(maxsplit=1):
            name, entry = fields[0], _Entry(file, number, "".join(fields[1:]))
            if not entry.text:
                raise entry.fault(f"nothing follows the id {shown(name)}. Complete the line.")
            if (first := entries.setdefault(name, entry)) is not entry:
                raise entry.fault(f"{shown(name)} is on line {first.line} too. Keep one.")
    if not entries:
        raise DataError(f"{file} is empty. Fill it in, or remove it.")
    return entries


def _require_all(entries: Mapping[str, _Entry], known: Collection[str], cause: str) -> None:
    for name, entry in entries.items():
        if name not in known:
            raise entry.fault(f"{shown(name)} {cause}. Add it there, or remove this line.")


def _speaker(entry: _Entry) -> str:
    if len(entry.text.split()) > 1:
        raise entry.fault("it has more than two fields. Write UTTERANCE SPEAKER.")
    return entry.text


def _audio(entry: _Entry) -> Path:
    text, remedy = entry.text, "Save the audio as a file, and give its path here."
    if text.endswith("|") or text.startswith("|"):
        raise entry.fault(
            "it is a command, and commands are never run. Give the path of the audio file, "
            "which may be FLAC, SPHERE or any other format."
        )
    if text == "-":
        raise entry.fault(f"'-' is standard input, which is not read. {remedy}")
    if re.search(r"^(ark|scp)[,:]|:\d+(\[[\d:,]*\])?$", text):
        raise entry.fault(f"{shown(text)} is inside an archive, which is not read. {remedy}")
    try:
        here, beside = (written_path(start, text) for start in (Path(), entry.file.parent))
    except ValueError as cause:
        raise entry.fault(str(cause)) from None
    found = [path for path in (here, beside) if os.path.isfile(path)]  # noqa: PTH113 - as above
    if len(found) == 2 and not here.samefile(beside):
        raise entry.fault(
            f"{shown(text)} may be {here.absolute()} or {beside.absolute()}. "
            "Give absolute paths, or work from another directory."
        )
    return found[0] if found else here


def _segment(name: str, entry: _Entry, recordings: Mapping[str, Sample]) -> Sample:
    match = re.fullmatch(r"(\S+)\s+(\S+)\s+(\S+)(?:\s+([0-9]{1,2}))?", entry.text)
    if not match:
        raise entry.fault("cannot read it. Write UTTERANCE RECORDING START END.")
    recording, start, end = match[1], _seconds(match[2]), _seconds(match[3])
    if recording not in recordings:
        raise entry.fault(f"{shown(recording)} is not in wav.scp. Add it, or remove this line.")
    if not (0 <= start < LATEST_SECOND and (end == -1 or start < end < LATEST_SECOND)):
        raise entry.fault(
            f"{shown(match[2])} to {shown(match[3])} is no stretch of time. "
            "Give seconds, such as 1.5 and 4, with an end of -1 for the recording's own."
        )
    channel = int(match[4]) + 1 if match[4] else None  # Kaldi counts from 0.
    path = recordings[recording].path
    return Sample(path, "", recording, start or 0, None if end == -1 else end, channel, id=name)


def _seconds(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
