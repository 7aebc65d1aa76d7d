"""What any sound must keep to, and the error for sound that cannot be used."""

import numpy as np

from polyfuse.core.arrays import Floats

#: The share of a recording that damage may take before it is refused.
MOST_LOST = 0.1
DAMAGED = "it is damaged, cut short or not audio"

_MOST_HOURS = 24
_MOST_CHANNELS = 64
_LEAST_RATE, _MOST_RATE = 4000, 384_000
# Full scale is 1, or 2**31 in careless files. Near the top of float32, resampling overflows.
LOUDEST = 1e35


class UnreadableError(Exception):
    """Says why sound cannot be used. `Recording` adds the name, and makes it a `DataError`."""

    def __init__(self, reason: str, remedy: str = "Replace or remove it") -> None:
        super().__init__(f"{reason}. {remedy}.")
        self.reason = reason
        self.remedy = remedy


def require_short(seconds: float) -> None:
    if seconds > _MOST_HOURS * 3600:
        raise UnreadableError(f"it lasts over {_MOST_HOURS} hours", "Split it")


def require_usable(rate: int, channels: int) -> None:
    if not _LEAST_RATE <= rate <= _MOST_RATE:
        remedy = f"Give audio of {_LEAST_RATE} to {_MOST_RATE} Hz"
        raise UnreadableError(f"its sampling rate is {rate} Hz", remedy)
    if channels > _MOST_CHANNELS:
        raise UnreadableError(f"it has {channels} channels", f"Keep {_MOST_CHANNELS} at most")


def require_finite(samples: Floats) -> None:
    peak = np.abs(samples).max()
    if not np.isfinite(peak):
        raise UnreadableError("it holds NaN or infinite samples")
    if peak > LOUDEST:
        raise UnreadableError("its samples are far too large to be sound")
