"""Pairs whose feature is a view: one of the tables in a folder."""

from polyfuse.core.errors import UsageError, suggestion
from polyfuse.core.parts import Pair, find_part, view_part
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import parse_pair
from polyfuse.datasets.table_folders import TableFolder


def on_every_view(registry: Registry, tables: TableFolder, text: str) -> list[str]:
    """Write `CLASSIFIER:*` out for each view that suits the classifier."""
    classifier, feature = parse_pair(text)
    if feature.name != "*":
        return [text]
    reads_labels = (
        "|" not in text and find_part(registry, "classifier", classifier).new().reads_labels()
    )
    views = tables.views.items()
    suited = [n for n, view in views if (view.is_narrow if reads_labels else not view.is_text())]
    if not suited:
        raise UsageError(
            f"No table in {tables.folder} suits {text}. For labels, use scores(kind=label):*."
        )
    return [f"{classifier}:{name}" for name in suited]


def pair_on_view(registry: Registry, tables: TableFolder, text: str) -> Pair | None:
    """Return the pair, unless its feature is an extractor's name and no view's."""
    choice, feature = parse_pair(text)
    if feature.name in registry.names("extractor") - tables.views.keys():
        return None
    classifier = find_part(registry, "classifier", choice)
    if feature.name not in tables.views:
        advice = suggestion(feature.name, tables.views)
        raise UsageError(f"There is no table '{feature.name}'. {advice}")
    labels = classifier.new().reads_labels()
    columns = tables.columns_of(feature.name, labels)
    return Pair(classifier, view_part(feature.name, columns, labels))
