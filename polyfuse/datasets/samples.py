"""Samples, and sets of them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from polyfuse.core.arrays import Ints
from polyfuse.core.keys import key_of


def as_text(name: Path | str) -> str:
    """Make a file's name fit to print and store: its bytes need not be UTF-8."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True, slots=True)
class Sample:
    """A file, the stretch of a recording between two times in seconds, or a table's row."""

    path: Path
    label: str = ""
    session: str = ""
    start: float = 0
    end: float | None = None
    #: The one channel to listen to, counted from 1; by default all of them.
    channel: int | None = None
    #: The role that a manifest gives the sample, if any.
    split: str = ""
    #: A hash of the file's bytes, once it is in a `Dataset`.
    digest: str = ""
    #: A hash of what it holds once decoded, which a copy in another format shares; if known.
    content: str = field(default="", compare=False)
    #: How much faster to play it, which makes another voice of it.
    speed: float = 1
    #: The id of a table's row, or of a Kaldi utterance.
    id: str = ""
    #: For a table's row, the `TableFolder` and its place there. For a manifest's, its number.
    table: object = field(default=None, compare=False, repr=False)
    row: int = field(default=0, compare=False)

    @property
    def file(self) -> str:
        return self.id or as_text(self.path)

    @property
    def name(self) -> str:
        """The path, with any part of it as a media fragment: `talk.wav#t=3,8.5&channel=2`."""
        end = "" if self.end is None else f",{self.end:.10g}"
        parts = [f"t={self.start:.10g}{end}"] if (self.start or end) and not self.id else []
        parts += [f"channel={self.channel}"] if self.channel else []
        return f"{self.file}#{'&'.join(parts)}" if parts else self.file


@dataclass(frozen=True)
class Dataset:
    """Labelled samples, in order of label."""

    source: str
    samples: tuple[Sample, ...]

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def is_table(self) -> bool:
        return bool(self.samples) and self.samples[0].table is not None

    @property
    def noun(self) -> str:
        """What messages call a class."""
        return "class" if self.is_table else "speaker"

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples}))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of content, bounds, labels and sessions. Paths play no part."""
        return key_of(
            [
                (s.digest, s.start, s.end, s.channel, s.speed, s.label, s.session)
                for s in self.samples
            ]
        )

    def labels(self, classes: Sequence[str]) -> Ints:
        """Return each sample's place in `classes`."""
        places = {name: place for place, name in enumerate(classes)}
        return np.array([places[sample.label] for sample in self.samples], dtype=np.int64)

    def voices(self) -> tuple[tuple[str, ...], Ints]:
        """Return the classes and each sample's, where another speed makes another class."""
        names = [s.label if s.speed == 1 else f"{s.label} x {s.speed}" for s in self.samples]
        places = {name: place for place, name in enumerate(sorted(set(names)))}
        return tuple(places), np.array([places[name] for name in names], dtype=np.int64)

    def of_classes(self, labels: Collection[str]) -> "Dataset":
        """Return the samples of some classes."""
        return Dataset(self.source, tuple(s for s in self.samples if s.label in labels))

    def sessions(self) -> Ints:
        """Number each sample's session, which two speakers never share, or each row's group."""
        keys = [
            (s.session, "" if s.session else s.id) if s.table else (s.label, s.session)
            for s in self.samples
        ]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return np.array([numbers[key] for key in keys])

    def groups(self, are_voices: bool) -> Ints:
        """Number what errors go together by: speakers, else sessions or groups, else samples."""
        if are_voices and len(self.classes) > 1:
            return self.labels(self.classes)
        if self.is_table or any(sample.session for sample in self.samples):
            sessions = self.sessions()
            if sessions.any():
                return sessions
        return np.arange(len(self))

    def take(self, samples: Iterable[int], source: str | None = None) -> "Dataset":
        """Return some of the samples."""
        return Dataset(source or self.source, tuple(self.samples[index] for index in samples))
