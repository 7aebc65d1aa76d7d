"""Writes turns as RTTM, whose fields are single words that must still tell things apart."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeVar

from polyfuse.datasets.samples import Sample, as_text
from polyfuse.report.output import plain

log = logging.getLogger(__name__)

K = TypeVar("K")

_UNKNOWN = "<unknown>"
_ABSENT = "<NA>"


class RttmWriter:
    """Names all files and speakers at the start, so that each line can be written at once."""

    def __init__(self, samples: Sequence[Sample], labels: Sequence[str]) -> None:
        self._files = _words(_file_names(samples), [_ABSENT])
        self._speakers = _words({label: label for label in labels}, [_ABSENT, _UNKNOWN])

    def line(self, sample: Sample, turn: Any) -> str:
        file = self._files[_file_of(sample)]
        channel = sample.channel or 1
        speaker = _UNKNOWN if turn.label is None else self._speakers[turn.label]
        times = f"{turn.start:.2f} {turn.end - turn.start:.2f}"
        return f"SPEAKER {file} {channel} {times} <NA> <NA> {speaker} <NA> <NA>\n"


def _file_of(sample: Sample) -> Path:
    return Path(os.path.abspath(sample.path))  # noqa: PTH100 - a link keeps its own name


def _file_names(samples: Sequence[Sample]) -> dict[Path, str]:
    """Name each file by its id in Kaldi's `wav.scp`, or else by its stem, unless that is shared."""
    kaldi_ids: dict[Path, set[str]] = defaultdict(set)
    for sample in samples:
        kaldi_ids[_file_of(sample)].update([sample.session or sample.id] if sample.id else [])
    namesakes = defaultdict(list)
    for file, ids in kaldi_ids.items():
        namesakes[ids.pop() if len(ids) == 1 else file.stem].append(file)
    # A name that only one file has comes first, so that no longer name takes it.
    names = {files[0]: name for name, files in namesakes.items() if len(files) == 1}
    for files in namesakes.values():
        if len(files) > 1:
            names |= _longer_names(sorted(files))
    return names


def _longer_names(files: list[Path]) -> dict[Path, str]:
    """Put in front the folders that files do not share, and keep suffixes if they are needed."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    are_apart = len({(file.parent, file.stem) for file in files}) == len(files)
    return {
        file: "_".join([*file.parent.parts[shared:], file.stem if are_apart else file.name])
        for file in files
    }


def _words(names: Mapping[K, str], reserved: Iterable[str]) -> dict[K, str]:
    """Make a word of each name. Of those that would be one word, all but one are numbered."""
    wanted = {key: _word(name) for key, name in names.items()}
    words: dict[K, str] = {}
    taken = set(reserved)
    plain_words = set(wanted.values())
    # A name that is a word already has the first claim to it.
    for key in sorted(names, key=lambda key: wanted[key] != names[key]):
        word = wanted[key]
        if word in taken:
            numbered = (f"{wanted[key]}_{number}" for number in count(2))
            word = next(each for each in numbered if each not in taken and each not in plain_words)
            log.warning("In RTTM, '%s' is written %s, as %s is taken.", key, word, wanted[key])
        taken.add(word)
        words[key] = word
    return words


def _word(name: str) -> str:
    return re.sub(r"\s", "_", plain(as_text(name)))
