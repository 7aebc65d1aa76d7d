"""The notation `name(setting=value,...)`, and `classifier:feature` for a pair."""

import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from polyfuse.core.errors import UsageError

_MOST_ALTERNATIVES = 100
_LONGEST_SETTINGS = 10_000

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_CHOICE = rf'([^():"]++)(?:\(((?:{_QUOTED}|[^()"])*+)\)\s*+)?'
_BARE = r'[^\s,=()\[\]"]++'
_SETTING = re.compile(rf"\s*+([\w-]++)\s*+=\s*+({_QUOTED}|\[[^\[\]]*+\]|{_BARE})\s*+(?:,|$)")


@dataclass(frozen=True)
class Choice:
    """A registered name, with the settings that were asked for."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        settings = ",".join(
            f"{key.replace('_', '-')}={show_value(value)}" for key, value in self.settings.items()
        )
        return f"{self.name}({settings})" if settings else self.name


def parse_choice(text: str) -> Choice:
    """Read `gmm` or `gmm(components=64)`."""
    match = re.fullmatch(_CHOICE, text)
    if not match:
        raise UsageError(f"Cannot read '{text}'. Write NAME or NAME(SETTING=VALUE,...).")
    return _choice(match[1], match[2])


def parse_pair(text: str) -> tuple[Choice, Choice]:
    """Read `gmm(components=64):mel-cepstrum` as a classifier and a feature."""
    match = re.fullmatch(f"{_CHOICE}:{_CHOICE}", text)
    if not match:
        raise UsageError(
            f"Cannot read the pair '{text}'. Write CLASSIFIER:FEATURE, "
            "such as 'gmm(components=64):mel-cepstrum'."
        )
    return _choice(match[1], match[2]), _choice(match[3], match[4])


def alternatives(text: str) -> list[str]:
    """Expand every `setting=a|b` into each combination of values."""
    pieces = re.split(r'(?<==)([^\s,=()\[\]"|]++(?:\|[^\s,=()\[\]"|]++)++)', text)
    options = [piece.split("|") if at % 2 else [piece] for at, piece in enumerate(pieces)]
    if math.prod(map(len, options)) > _MOST_ALTERNATIVES:
        raise UsageError(f"'{text}' has over {_MOST_ALTERNATIVES} combinations. Give fewer values.")
    return ["".join(chosen) for chosen in itertools.product(*options)]


def show_value(value: Any) -> str:
    """Write a setting's value so that it reads back the same."""
    if isinstance(value, str) and re.fullmatch(_BARE, value) and _value(value) == value:
        return value
    if value is None:
        return "none"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _choice(name: str, inside: str | None) -> Choice:
    name = name.strip()
    rest = (inside or "").strip()
    if len(rest) > _LONGEST_SETTINGS:
        raise UsageError(
            f"{name} has over {_LONGEST_SETTINGS:,} characters of settings. Use fewer."
        )
    settings: dict[str, Any] = {}
    while rest:
        match = _SETTING.match(rest)
        if not match:
            raise UsageError(
                f"Cannot read '{rest}' in the settings of {name}. Write SETTING=VALUE."
            )
        key = match[1].replace("-", "_")
        if key in settings:
            raise UsageError(f"{name} is given '{match[1]}' twice. Keep one.")
        try:
            settings[key] = _value(match[2])
            show_value(settings[key]).encode()
        except (RecursionError, UnicodeError):
            raise UsageError(
                f"Cannot read the value of '{match[1]}' in {name}. Give a number or UTF-8 text."
            ) from None
        rest = rest[match.end() :]
    return Choice(name, settings)


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        # JSON wants a digit before the point, and people leave it out.
        return json.loads(re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", text))
    except ValueError:
        return text
