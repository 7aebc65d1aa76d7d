"""Lists the installed plugins, and what is wrong with any of them."""

from dataclasses import dataclass

from polyfuse.core import settings
from polyfuse.core.errors import PolyfuseError, UsageError, suggestion
from polyfuse.core.parts import load_component
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Entry, Registry
from polyfuse.core.syntax import show_value


@dataclass(frozen=True)
class PluginInfo:
    """A registered part. An entry point that failed to load has an error and no kind."""

    name: str
    kind: str | None
    package: str
    summary: str | None
    error: str | None


@dataclass(frozen=True)
class SettingInfo:
    """One setting of a part, as it is typed."""

    name: str
    kind: str
    package: str
    setting: str | None
    default: str | None
    accepts: str | None
    error: str | None = None


def list_plugins() -> list[PluginInfo]:
    """Load every part, so that a broken one shows here and not in the middle of a run."""
    registry = Registry()
    working = [
        PluginInfo(e.spec.name, e.kind, e.package, e.spec.summary, _error(registry, e))
        for e in registry.entries
    ]
    return working + [PluginInfo(f.name, None, f.package, None, f.error) for f in registry.failures]


def list_settings(name: str) -> list[SettingInfo]:
    """Return the settings of the parts with this name. A recipe's are its pairs and combiner."""
    registry = Registry()
    entries = [entry for entry in registry.entries if entry.spec.name == name]
    if not entries:
        advice = suggestion(name, {entry.spec.name for entry in registry.entries})
        raise UsageError(f"There is no plugin '{name}'. {advice}")
    return [
        SettingInfo(name, entry.kind, entry.package, *row)
        for entry in entries
        for row in _settings(registry, entry) or [(None, None, None)]
    ]


def _settings(registry: Registry, entry: Entry) -> list[tuple[str | None, str | None, str | None]]:
    if entry.kind == "recipe":
        recipe = load_recipe(registry, entry.spec.name)
        pairs = [("pair", pair, None) for pair in recipe.pairs]
        return [*pairs, ("combiner", recipe.combiner, None)]
    return [
        (settings.typed(key), _default(setting), setting.accepts())
        for key, setting in settings.declared(load_component(entry)).items()
    ]


def _default(setting: settings.Setting) -> str | None:
    return None if setting.default is settings.REQUIRED else show_value(setting.default)


def _error(registry: Registry, entry: Entry) -> str | None:
    try:
        _settings(registry, registry.find(entry.kind, entry.spec.name))
    except PolyfuseError as error:
        return str(error)
    return None
