"""Fits a recipe to the kind of data that it is given: recordings, other files or tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from polyfuse.core.components import Extractor
from polyfuse.core.errors import UsageError, listing
from polyfuse.core.parts import Part, find_part
from polyfuse.core.recipe import Recipe, load_recipe
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import parse_pair
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.workflows.plans import changed_recipe


def recipe_for(
    source: Source,
    registry: Registry,
    name: AnyPath | None,
    pairs: Sequence[str] | None,
    more: Sequence[str] | None,
    **changes: Any,
) -> tuple[str, Recipe]:
    """Return the recipe's name, and the recipe with the user's changes."""
    name = name or ("tables" if source.table else "default")
    recipe = changed_recipe(load_recipe(registry, name), pairs, more, **changes)
    if source.table is None:
        return str(name), recipe
    registry.views = source.table
    expanded = tuple(
        pair for text in recipe.pairs for pair in _on_every_view(registry, source.table, text)
    )
    # A row is no voice: nothing says what someone else's would look like.
    return str(name), replace(
        recipe, pairs=expanded, closed_set=True, segments=None, clip_seconds=60, speeds=()
    )


def match_source(source: Source, features: Iterable[Part[Extractor]]) -> None:
    """Refuse features that cannot read the data, and let those of any file see every file."""
    inputs = {feature.name: feature.component.input for feature in features}
    if wrong := [name for name, kind in inputs.items() if (kind == "row") != bool(source.table)]:
        has, needs = ("tables", "files") if source.table else ("files", "a folder of tables")
        raise UsageError(
            f"{source.path} holds {has}, and these need {needs}: {listing(wrong, most=3)}."
        )
    source.any_file = "audio" not in inputs.values()


def _on_every_view(registry: Registry, table: TableFolder, text: str) -> list[str]:
    classifier, feature = parse_pair(text)
    if feature.name != "*":
        return [text]
    reads_labels = (
        "|" not in text and find_part(registry, "classifier", classifier).new().reads_labels()
    )
    suits = {
        n: view.is_narrow if reads_labels else not view.is_text() for n, view in table.views.items()
    }
    if not any(suits.values()):
        raise UsageError(
            f"No table in {table.folder} suits {text}. For labels, use scores(kind=label):*."
        )
    return [f"{classifier}:{name}" for name in suits if suits[name]]
