"""Lists the installed plugins, and what is wrong with any of them."""

import inspect
import re
import textwrap
from dataclasses import dataclass, replace

from polyfuse.core import settings
from polyfuse.core.components import Component
from polyfuse.core.errors import PolyfuseError, UsageError, suggestion
from polyfuse.core.parts import load_component
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Entry, Registry, describe
from polyfuse.core.syntax import show_value

# `name: words` or `name (type): words`, with any further lines indented.
_ARGUMENT = r"^(\w+)(?: \(.*?\))?:(.*(?:\n[ \t].*)*)"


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
    """One setting of a part, as it is typed. A part with none, or a broken one, has one row."""

    name: str
    kind: str | None
    package: str
    summary: str | None = None
    setting: str | None = None
    default: str | None = None
    accepts: str | None = None
    description: str | None = None
    error: str | None = None


def list_plugins() -> list[PluginInfo]:
    """Load every part, so that a broken one shows here and not in the middle of a run."""
    registry = Registry()
    working = [
        PluginInfo(e.spec.name, e.kind, e.package, e.spec.summary, _rows(registry, e)[0].error)
        for e in registry.entries
    ]
    return working + [PluginInfo(f.name, None, f.package, None, f.error) for f in registry.failures]


def list_settings(name: str) -> list[SettingInfo]:
    """Return the settings of the parts with this name. A recipe's are its pairs and combiner."""
    registry = Registry()
    rows = [row for e in registry.entries if e.spec.name == name for row in _rows(registry, e)]
    rows += [
        SettingInfo(failure.name, None, failure.package, error=failure.error)
        for failure in registry.failures
        if name in (failure.name, failure.package)
    ]
    if not rows:
        advice = suggestion(name, {entry.spec.name for entry in registry.entries})
        broken = " Some packages failed to load: see `polyfuse plugins`." * bool(registry.failures)
        raise UsageError(f"There is no plugin '{name}'. {advice}{broken}")
    return rows


def _rows(registry: Registry, entry: Entry) -> list[SettingInfo]:
    part = SettingInfo(entry.spec.name, entry.kind, entry.package, entry.spec.summary)
    try:
        registry.find(entry.kind, entry.spec.name)  # Refuses a name that is claimed twice.
        if entry.kind == "recipe":
            return _recipe_rows(registry, part)
        return _setting_rows(load_component(entry), part) or [part]
    except PolyfuseError as error:
        return [replace(part, error=str(error))]
    except Exception as error:  # Reading a signature evaluates the plugin's annotations.
        return [replace(part, error=f"Its settings cannot be read: {describe(error)}")]


def _recipe_rows(registry: Registry, part: SettingInfo) -> list[SettingInfo]:
    recipe = load_recipe(registry, part.name)
    pairs = [replace(part, setting="pair", default=pair) for pair in recipe.pairs]
    return [*pairs, replace(part, setting="combiner", default=recipe.combiner)]


def _setting_rows(component: type[Component], part: SettingInfo) -> list[SettingInfo]:
    descriptions = _descriptions(component)
    return [
        replace(
            part,
            setting=settings.typed(key),
            default=None if setting.default is settings.REQUIRED else show_value(setting.default),
            accepts=setting.accepts(),
            description=descriptions.get(key),
        )
        for key, setting in settings.offered(component).items()
    ]


def _descriptions(component: type) -> dict[str, str]:
    """Read the `Args:` sections of a class and its bases. The nearest class has the last word."""
    found: dict[str, str] = {}
    for base in reversed(component.__mro__):
        text = inspect.cleandoc(base.__doc__ or "") + "\n"
        for section in re.findall(r"^Args:\n((?:[ \t].*\n|\n)+)", text, re.MULTILINE):
            items = re.findall(_ARGUMENT, textwrap.dedent(section), re.MULTILINE)
            found |= {name: " ".join(words.split()) for name, words in items}
    return found
