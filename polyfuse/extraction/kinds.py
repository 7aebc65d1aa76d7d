"""Picks the kind of input that some features read. A new kind is added here."""

from collections.abc import Sequence

from polyfuse.audio.bands import parse_band
from polyfuse.core.components import Extractor
from polyfuse.core.errors import UsageError, listing
from polyfuse.core.model import Model
from polyfuse.core.parts import Part
from polyfuse.core.recipe import Recipe
from polyfuse.extraction.audio import Audio
from polyfuse.extraction.files import Files
from polyfuse.extraction.kind import InputKind
from polyfuse.extraction.rows import Rows


def kind_for(features: Sequence[Part[Extractor]], recipe: Recipe) -> InputKind:
    inputs = {feature.component.input for feature in features}
    if "row" in inputs and len(inputs) > 1:
        names = listing((f.name for f in features if f.component.input != "row"), most=3)
        raise UsageError(f"Some of the features read tables, and these need files: {names}.")
    if "audio" in inputs:
        return Audio(
            features, recipe.clip_seconds, parse_band(recipe.band) if recipe.band else None
        )
    if recipe.band:
        raise UsageError("A band is for audio, which none of these features reads.")
    return Rows(features) if "row" in inputs else Files(features)


def kind_of(model: Model) -> InputKind:
    return kind_for(model.features, model.recipe)
