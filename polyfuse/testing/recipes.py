"""The contract of a recipe."""

import os

from polyfuse.audio.bands import parse_band
from polyfuse.core.parts import find_pair, find_part
from polyfuse.core.recipe import load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import parse_pair
from polyfuse.testing.rules import rule


def check_recipe(
    recipe: str | os.PathLike[str], *, encoder: str | os.PathLike[str] | None = None
) -> None:
    """Check that a recipe, by name or as a .toml file, is valid and that all its parts load.

    Args:
        encoder: What the user would give as --encoder.
    """
    registry = Registry()
    with rule("A recipe must be valid TOML with known keys, shipped inside its package."):
        found = load_recipe(registry, recipe)
        if found.band:
            parse_band(found.band)
    study = found.study
    segments = found.segments
    named = {
        "classifier": study.classifiers,
        "extractor": (*study.features, *([segments.feature] if segments else [])),
        "combiner": (found.combiner, *(study.combiners or ())),
    }
    with rule(f"Correct the recipe {recipe}, or depend on the package that has the part."):
        for pair in found.pairs:
            classifier, feature = parse_pair(pair)
            if feature.name == "*":  # Every table of whatever data it is given.
                find_part(registry, "classifier", classifier)
            else:
                find_pair(registry, pair, encoder)
        for kind, choices in named.items():
            for choice in choices:
                find_part(registry, kind, choice, encoder)
