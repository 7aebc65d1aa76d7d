"""Recipes: a correspondency, a combiner and the protocol around them, as a TOML file."""

import os
import tomllib
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from polyfuse.core.errors import DataError, PluginError, UsageError
from polyfuse.core.files import open_regular
from polyfuse.core.registry import Registry, describe
from polyfuse.core.settings import between
from polyfuse.core.syntax import alternatives
from polyfuse.core.verification.normalisation import Method

_LONGEST = 20_000
_MOST_PAIRS = 1000


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A TOML table, in which a misspelt key is an error."""


class Segments(_Table, frozen=True):
    """Tune and evaluate on sliding segments of so many frames of a feature."""

    frames: Annotated[int, between(1, 1_000_000)]
    feature: str


class Study(_Table, frozen=True):
    """What `compare` tries: every classifier on every feature, combined and normalised so."""

    classifiers: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    combiners: tuple[str, ...] | None = None
    normalisations: tuple[Literal[Method, "auto"], ...] | None = None
    plot: tuple[str, ...] = ()

    @property
    def grid(self) -> list[str]:
        pairs = (f"{name}:{feature}" for name in self.classifiers for feature in self.features)
        return [each for pair in pairs for each in alternatives(pair)]

    def __post_init__(self) -> None:
        if bool(self.classifiers) != bool(self.features):
            raise ValueError("a study needs both classifiers and features, or neither")
        if len(self.classifiers) * len(self.features) > _MOST_PAIRS:
            raise ValueError(f"a study can try at most {_MOST_PAIRS} pairs")


class Recipe(_Table, frozen=True):
    """The contents of a recipe file. docs/recipes.md explains each key."""

    pairs: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=_MOST_PAIRS)]
    combiner: str = "mean"
    rejection_cost: Annotated[float, between(0, 1)] = 0.5
    folds: Annotated[int, between(2, 20)] = 3
    frames_per_class: Annotated[int, between(1000, 100_000_000)] = 30_000
    clip_seconds: Annotated[float, between(0.5, 60)] = 2
    speeds: Annotated[
        tuple[Annotated[float, between(0.5, 2)], ...], msgspec.Meta(max_length=8)
    ] = ()
    band: str | None = None
    normalisation: Literal[Method, "auto"] = "auto"
    #: Left out, it is settled by the kind of input.
    closed_set: bool | None = None
    false_accept: Annotated[float, between(0.0001, 99)] | None = None
    segments: Segments | None = None
    study: Study = Study()

    @property
    def tests_for_strangers(self) -> bool:
        return bool(self.false_accept) or not self.closed_set

    @property
    def compared_normalisations(self) -> tuple[str, ...]:
        listed = self.study.normalisations
        return (self.normalisation,) if listed is None else listed

    def closed_unless(self, expects_strangers: bool) -> "Recipe":
        """Settle `closed_set`, if the recipe leaves it open."""
        if self.closed_set is not None:
            return self
        return msgspec.structs.replace(self, closed_set=not expects_strangers)


def load_recipe(registry: Registry, name: str | os.PathLike[str]) -> Recipe:
    """Read a registered recipe, or the user's own `.toml` file."""
    is_file = not isinstance(name, str) or name.lower().endswith(".toml")
    file = Path(name) if is_file else _registered_file(registry, str(name))
    try:
        with open_regular(file) if isinstance(file, Path) else file.open("rb") as stream:
            if len(content := stream.read(_LONGEST + 1)) > _LONGEST:
                raise ValueError(f"it has over {_LONGEST:,} bytes")
        return msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), Recipe)
    except OSError as error:
        raise DataError(f"Cannot read the recipe {name}: {error.strerror}.") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"The recipe {name} is not valid: {error}.") from None


def _registered_file(registry: Registry, name: str) -> Traversable:
    entry = registry.find("recipe", name)
    package, _, file = entry.spec.target.partition(":")
    try:
        return resources.files(package) / file
    except Exception as error:
        message = f"The recipe '{name}' of {entry.package} failed to load: {describe(error)}"
        raise PluginError(message) from error
