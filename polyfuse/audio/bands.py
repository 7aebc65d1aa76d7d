"""The band of frequencies that a model listens to."""

import re
from typing import TypeAlias

from polyfuse.core.errors import UsageError

#: The lowest and the highest frequency, in Hz.
Band: TypeAlias = tuple[int, int]

TELEPHONE: Band = (300, 3400)

_LEAST_WIDTH = 1000
_HIGHEST = 40_000


def parse_band(text: str) -> Band:
    """Read `telephone` or `LOW-HIGH`."""
    if text == "telephone":
        return TELEPHONE
    match = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", text)
    if not match or not int(match[1]) + _LEAST_WIDTH <= int(match[2]) <= _HIGHEST:
        raise UsageError(
            f"Cannot use the band '{text}'. Give telephone, or LOW-HIGH in Hz, such as 300-3400: "
            f"at least {_LEAST_WIDTH} apart, and up to {_HIGHEST}."
        )
    return int(match[1]), int(match[2])
