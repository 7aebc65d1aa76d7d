"""Turns what a user typed into components that are ready to be built."""

import os
import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from polyfuse.core import settings
from polyfuse.core.arrays import Floats
from polyfuse.core.components import Classifier, Combiner, Component, Extractor
from polyfuse.core.errors import PluginError, PolyfuseError
from polyfuse.core.hooks import Spec
from polyfuse.core.keys import key_of, source_key
from polyfuse.core.registry import Entry, Registry, describe
from polyfuse.core.syntax import Choice, parse_choice, parse_pair
from polyfuse.core.views import TableView

C_co = TypeVar("C_co", bound=Component, covariant=True)
#: What the user gave as --encoder.
Encoder: TypeAlias = str | os.PathLike[str] | None

_LARGEST = np.finfo(np.float32).max
_BASES = {"extractor": Extractor, "classifier": Classifier, "combiner": Combiner}


@dataclass(frozen=True)
class Part(Generic[C_co]):
    """A registered component with the value of every setting."""

    entry: Entry
    component: type[C_co]
    #: What the constructor is given: the settings, hidden ones included.
    arguments: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that users see."""
        return {k: v for k, v in self.arguments.items() if k not in self.component.hidden_settings}

    @cached_property
    def name(self) -> str:
        """The shortest way to type this part: its name and the settings that are not default."""
        known = settings.declared(self.component)
        unnamed = (*self.component.unnamed_settings, *self.component.location_settings)
        shown = {k: v for k, v in self.settings.items() if k not in unnamed}
        changed = {k: v for k, v in shown.items() if v != known[k].default}
        return str(Choice(self.entry.spec.name, changed))

    @cached_property
    def key(self) -> str:
        """A hash of everything that shapes this part's behaviour."""
        return self.key_without(())

    def key_without(self, ignored: tuple[str, ...]) -> str:
        """Return that hash, leaving some settings out."""
        left_out = (*ignored, *self.component.location_settings)
        kept = {k: v for k, v in self.arguments.items() if k not in left_out}
        spec = self.entry.spec
        return key_of(spec.name, spec.target, self.entry.version, source_key(self.component), kept)

    def new(self) -> C_co:
        """Build an unfitted component."""
        with self.blamed():
            return self.component(**self.arguments)

    def fault(self, what: str) -> PluginError:
        """Make an error that names this part and its package."""
        return PluginError(f"The {self.entry.kind} '{self.name}' of {self.entry.package} {what}")

    def checked(self, values: Floats, shape: tuple[int, ...], what: str) -> Floats:
        """Return an array that this part made, if its shape is right and its values finite."""
        values = np.asarray(values)
        if values.shape != shape:
            raise self.fault(f"returned {what} of shape {values.shape}, not {shape}.")
        if not -_LARGEST <= values.min(initial=0) <= values.max(initial=0) <= _LARGEST:
            raise self.fault(f"returned NaN or infinite {what}.")
        return values

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report any stray exception as this part's."""
        try:
            yield
        except PolyfuseError:
            raise
        except Exception as error:
            raise self.fault(f"failed: {describe(error)}") from error


@dataclass(frozen=True)
class Pair:
    """A classifier with the feature that it looks at."""

    classifier: Part[Classifier]
    feature: Part[Extractor]

    @property
    def name(self) -> str:
        return f"{self.classifier.name}:{self.feature.name}"


def load_component(entry: Entry) -> type[Component]:
    """Import the class behind an entry."""
    where = f"The {entry.kind} '{entry.spec.name}' of {entry.package}"
    try:
        component = pkgutil.resolve_name(entry.spec.target)
    except (Exception, SystemExit) as error:
        raise PluginError(f"{where} failed to load: {describe(error)}") from error
    base = _BASES[entry.kind]
    if not (isinstance(component, type) and issubclass(component, base)):
        raise PluginError(f"{where} must be a subclass of polyfuse.core.{base.__name__}.")
    return component


def find_part(
    registry: Registry,
    kind: str,
    choice: Choice | str,
    encoder: Encoder = None,
    download: bool = True,
) -> Part[Any]:
    """Look a component up and check its settings. Extractors are told of the user's --encoder."""
    choice = parse_choice(choice) if isinstance(choice, str) else choice
    entry = registry.find(kind, choice.name)
    component = load_component(entry)
    return located(Part(entry, component, settings.resolve(component, choice)), encoder, download)


def located(part: Part[C_co], encoder: Encoder, download: bool) -> Part[C_co]:
    """Add the settings that pin down any outside file that an extractor needs."""
    built = part.new()  # It may refuse a mix of settings, and should do so before any work.
    if not isinstance(built, Extractor):
        return part
    file = None if encoder is None else os.fspath(encoder)
    with part.blamed():
        pinned = built.located(file, download or file is not None)
    return Part(part.entry, part.component, {**part.arguments, **pinned})


def find_pair(registry: Registry, text: str, encoder: Encoder = None) -> Pair:
    """Look up both halves of `classifier:feature`."""
    classifier, feature = parse_pair(text)
    return Pair(
        find_part(registry, "classifier", classifier),
        find_part(registry, "extractor", feature, encoder),
    )


def view_part(table: str, columns: Iterable[str], labels: bool) -> Part[Extractor]:
    """Make a feature of a table."""
    entry = Entry(
        "extractor", Spec(table, "A table", "view"), "polyfuse", metadata.version("polyfuse")
    )
    return Part(entry, TableView, {"table": table, "columns": tuple(columns), "labels": labels})


def features_of(pairs: Iterable[Pair]) -> list[Part[Extractor]]:
    """Return the distinct features of some pairs."""
    return list({pair.feature.name: pair.feature for pair in pairs}.values())


def correspondency_name(pairs: Iterable[Pair]) -> str:
    return joined_names(pair.name for pair in pairs)


def joined_names(pairs: Iterable[str]) -> str:
    """Name a set of pairs, the same way in any order."""
    return " + ".join(sorted(pairs))
