"""Shortens the names of pairs and combiners to what tells them apart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from polyfuse.core.errors import UsageError
from polyfuse.core.syntax import Choice, parse_choice, parse_pair

_SHORT_ENOUGH = 28


class Names:
    """The short names of one run's pairs and combiners, and of the pairs' two parts."""

    def __init__(self, systems: Iterable[str]) -> None:
        parts = {system: _parts(system) for system in systems}
        namesakes: dict[str, dict[str, Choice]] = defaultdict(dict)
        for part in (part for each in parts.values() for part in each):
            namesakes[part.name][str(part)] = part
        short: dict[str, str] = {}
        for same in namesakes.values():
            keys = _telling_settings(list(same.values()))
            short |= {full: _shortened(part, keys) for full, part in same.items()}
        #: Each system's classifier and feature in full, or else just itself.
        self.parts = {system: [str(part) for part in each] for system, each in parts.items()}
        self.shortened = {full: brief for full, brief in short.items() if brief != full}
        self._short = self.shortened | {
            system: ":".join(short[part] for part in each)
            for system, each in self.parts.items()
            if self.shortened.keys() & each
        }

    def __getitem__(self, name: str) -> str:
        return self._short.get(name, name)


def pairs_in(correspondency: str) -> list[str]:
    """Split where a pair begins, since a table's name may hold a plus."""
    return re.split(r" \+ (?=[\w-]+[:(])", correspondency)


def _parts(system: str) -> Sequence[Choice]:
    try:
        return parse_pair(system) if ":" in system else [parse_choice(system)]
    except UsageError:  # The name of a score file.
        return [Choice(system)]


def _telling_settings(parts: list[Choice]) -> list[str]:
    """Pick a few settings whose values differ between any two parts, the commonest first."""
    stated = [key for part in parts for key in part.settings]
    keys: list[str] = []

    def kinds(*more: str) -> int:
        return len(
            {repr([part.settings.get(key, ...) for key in (*keys, *more)]) for part in parts}
        )

    while kinds() < kinds(*stated):
        keys.append(max(stated, key=lambda key: (kinds(key), key not in keys, stated.count(key))))
    return keys


def _shortened(part: Choice, keys: list[str]) -> str:
    kept = Choice(part.name, {key: value for key, value in part.settings.items() if key in keys})
    if len(str(part)) <= _SHORT_ENOUGH or kept == part:
        return str(part)
    return f"{str(kept)[:-1]},…)" if kept.settings else f"{part.name}(…)"
