"""Contract checks for plugin authors. Each raises an AssertionError that says what to fix."""

from polyfuse.testing.classifiers import check_classifier
from polyfuse.testing.combiners import check_combiner
from polyfuse.testing.extractors import check_extractor
from polyfuse.testing.recipes import check_recipe

__all__ = ["check_classifier", "check_combiner", "check_extractor", "check_recipe"]
