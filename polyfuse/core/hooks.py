"""The hooks through which every plugin package, the built-in one included, offers its parts."""

from dataclasses import dataclass

import pluggy

GROUP = "polyfuse"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@dataclass(frozen=True)
class Spec:
    """Describes a part without importing it.

    `target` is `package.module:Class`, or for a recipe `package:file.toml`.
    """

    name: str
    summary: str
    target: str


class Hooks:
    """A plugin module implements any of these as a function marked with `@hookimpl`."""

    @hookspec
    def polyfuse_extractors(self) -> list[Spec]:
        """Offer subclasses of `Extractor`."""
        raise NotImplementedError

    @hookspec
    def polyfuse_classifiers(self) -> list[Spec]:
        """Offer subclasses of `Classifier`."""
        raise NotImplementedError

    @hookspec
    def polyfuse_combiners(self) -> list[Spec]:
        """Offer subclasses of `Combiner`."""
        raise NotImplementedError

    @hookspec
    def polyfuse_recipes(self) -> list[Spec]:
        """Offer TOML recipes."""
        raise NotImplementedError


HOOK_OF_KIND = {
    kind: f"polyfuse_{kind}s" for kind in ("extractor", "classifier", "combiner", "recipe")
}
