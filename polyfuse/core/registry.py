"""Finds installed plugins, and keeps one package's failure away from the others."""

from dataclasses import dataclass
from importlib import metadata

import pluggy

from polyfuse.core.errors import PluginError, UsageError, listing, suggestion
from polyfuse.core.hooks import GROUP, HOOK_OF_KIND, Hooks, Spec


@dataclass(frozen=True)
class Entry:
    """A part that a package offers."""

    kind: str
    spec: Spec
    package: str
    version: str


@dataclass(frozen=True)
class Failure:
    """An entry point that could not be loaded."""

    name: str
    package: str
    error: str


class Registry:
    """Everything in the `polyfuse` entry-point group."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.failures: list[Failure] = []
        for point in metadata.entry_points(group=GROUP):
            package = point.dist.name if point.dist else point.module
            try:
                self.entries += _offered(point, package)
            except (Exception, SystemExit) as error:
                self.failures.append(Failure(point.name, package, describe(error)))

    def names(self, kind: str) -> set[str]:
        """Return the registered names of one kind of part."""
        return {entry.spec.name for entry in self.entries if entry.kind == kind}

    def find(self, kind: str, name: str) -> Entry:
        """Return the one entry with this name."""
        found = [e for e in self.entries if e.kind == kind and e.spec.name == name]
        if len(found) > 1:
            packages = " and ".join(sorted(entry.package for entry in found))
            raise PluginError(f"The {kind} '{name}' is claimed by {packages}. Uninstall one.")
        if not found:
            advice = suggestion(name, self.names(kind))
            raise UsageError(f"There is no {kind} '{name}'. {advice}{self._broken()}")
        return found[0]

    def _broken(self) -> str:
        packages = listing(failure.package for failure in self.failures)
        return f" ({packages} failed to load: see `polyfuse plugins`.)" if packages else ""


def describe(error: BaseException) -> str:
    """Put an exception from someone else's code on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def _offered(point: metadata.EntryPoint, package: str) -> list[Entry]:
    # A manager for each entry point, since pluggy does not say whose answer is whose.
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(point.load(), name=point.name)
    manager.check_pending()
    version = point.dist.version if point.dist else ""
    entries = [
        Entry(kind, spec, package, version)
        for kind, hook in HOOK_OF_KIND.items()
        for specs in getattr(manager.hook, hook)()
        for spec in specs
    ]
    for entry in entries:
        if not isinstance(entry.spec, Spec):
            raise TypeError(f"{HOOK_OF_KIND[entry.kind]} must return a list of Spec")
    return entries
