"""What messages call things, for each kind of input."""

from typing import NamedTuple


class Nouns(NamedTuple):
    sample: str
    label: str
    labels: str
    #: What a class must have enough of.
    evidence: str


OF_AUDIO = Nouns("recording", "speaker", "speakers", "speech")
OF_FILES = Nouns("file", "class", "classes", "data")
OF_ROWS = Nouns("row", "class", "classes", "data")
