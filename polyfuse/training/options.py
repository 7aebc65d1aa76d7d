"""The options that `train`, `compare` and `search` share."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from polyfuse.core.errors import UsageError
from polyfuse.core.verification.verifier import valid_rate
from polyfuse.datasets.loading import AnyPath
from polyfuse.parallel import Workers

# The options that do not change the result, and so are no part of the command that repeats it.
_UNRECORDED = ("data", "store", "jobs", "scheduler", "fresh")
_FLAGS = {"pairs": "pair", "add_pairs": "add_pair"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each has the name that it has in the public functions."""

    data: AnyPath
    reliability: float | None = None
    max_reject: float | None = None
    recipe: AnyPath | None = None
    pairs: Sequence[str] | None = None
    add_pairs: Sequence[str] | None = None
    band: str | None = None
    combiner: str | None = None
    normalisation: str | None = None
    false_accept: float | None = None
    tune: AnyPath | None = None
    background: AnyPath | None = None
    keep_all: bool = False
    channel: int | None = None
    encoder: AnyPath | None = None
    seed: int = 0
    store: AnyPath | None = None
    jobs: int | None = None
    scheduler: str | None = None
    fresh: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        """Pick these options out of a function's arguments."""
        own = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        own |= {name: as_list(own.get(name)) for name in _FLAGS}
        return cls(**own)

    def __post_init__(self) -> None:
        valid_rate(self.false_accept)
        self.workers()
        if not 0 <= self.seed < 2**32:
            raise UsageError(f"--seed must be from 0 to {2**32 - 1}.")

    def workers(self) -> Workers:
        return Workers(self.jobs, self.scheduler)

    def command(self, name: str, /, **more: Any) -> str:
        """Write the command that repeats the run, with some options of that command's own."""
        typed = {_FLAGS.get(k, k): value for k, value in vars(self).items() if k not in _UNRECORDED}
        given = {flag: value for flag, value in typed.items() if flag not in more}
        return command_line(name, self.data, **more, **given | {"seed": self.seed or None})


def as_list(names: Sequence[str] | None) -> list[str]:
    """Take one string as one name, and not as a sequence of letters."""
    return [names] if isinstance(names, str) else list(names or ())


def command_line(command: str, *arguments: object, **options: Any) -> str:
    """Write a call as a command. Options that are None, false or empty are left out."""
    words = ["polyfuse", command, *map(str, arguments)]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                words += [f"--{name.replace('_', '-')}", *([] if each is True else [str(each)])]
    return shlex.join(words)
