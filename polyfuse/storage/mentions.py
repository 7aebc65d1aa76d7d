"""Says whether a recording's path names a speaker, so that forgetting them takes the path too."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

_FRAGMENT = re.compile(r"#(t|channel)=[^/\\]*$")


def mentions(sample: str, speaker: str, others: Iterable[str]) -> bool:
    """`Al` is in `Al/1.wav` and `Al-2.wav`, but not in `Alicia.wav`, nor in another's `Al Wu`."""
    path = unicodedata.normalize("NFC", _FRAGMENT.sub("", sample))
    if not any(map(str.isalpha, speaker)):  # Takes and dates are numbers too.
        return speaker in PureWindowsPath(path).parent.parts  # It takes either kind of slash.
    if not (found := list(_places(speaker, path))):
        return False
    longer = [place for other in others if speaker in other for place in _places(other, path)]
    return any(
        not any(outer.start <= own.start and own.stop <= outer.stop for outer in longer)
        for own in found
    )


def _places(name: str, text: str) -> Iterator[range]:
    """Find a name where it is not part of a longer word or number."""
    for match in re.finditer(re.escape(name), text):
        if _is_boundary(text, match.start()) and _is_boundary(text, match.end()):
            yield range(*match.span())


def _is_boundary(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    pair = text[at - 1 : at + 1]
    # In many scripts, vowels are marks and not letters.
    is_word = all(unicodedata.category(character)[0] in "LM" for character in pair)
    return not is_word and not pair.isdigit()
