"""Samples, and sets of them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import numpy as np

from polyfuse.audio.memory import Sound
from polyfuse.core.arrays import Ints
from polyfuse.core.keys import key_of
from polyfuse.datasets.nouns import OF_AUDIO, Nouns

#: The source of a dataset that came by `enroll`.
ENROLLED = "enroll"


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
    table: object = field(default=None, repr=False)
    row: int = field(default=0, compare=False)
    #: Audio that is held in memory. `path` is then only its name.
    sound: Sound | None = field(default=None, repr=False)

    def __hash__(self) -> int:
        return hash((self.id or self.path, self.start))  # Hashing every field slows large tables.

    @property
    def origin(self) -> Path | Sound:
        return self.sound or self.path

    @property
    def identity(self) -> str:
        """The same for all copies of its file, as far as is known; empty if it cannot be read."""
        return self.content or self.digest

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


#: The fields that only say where a sample is or what to call it, or that follow from `digest`.
#: Every other field is part of a dataset's key, without anyone having to remember it.
UNKEYED = frozenset({"path", "split", "id", "table", "row", "sound", "content"})
_keyed = attrgetter(*(each.name for each in fields(Sample) if each.name not in UNKEYED))


@dataclass(frozen=True)
class Dataset:
    """Labelled samples, in order of label."""

    source: str
    samples: tuple[Sample, ...]
    nouns: Nouns = OF_AUDIO

    def __len__(self) -> int:
        return len(self.samples)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples}))

    @cached_property
    def key(self) -> str:
        """A hash under which work on these samples is kept. Paths play no part."""
        return key_of(list(map(_keyed, self.samples)))

    @property
    def fingerprint(self) -> str:
        """The hash that runs record. Users compare it across releases, so it never changes."""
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
        return replace(self, samples=tuple(s for s in self.samples if s.label in labels))

    def take(self, samples: Iterable[int], source: str | None = None) -> "Dataset":
        """Return some of the samples."""
        chosen = tuple(self.samples[index] for index in samples)
        return replace(self, source=source or self.source, samples=chosen)
