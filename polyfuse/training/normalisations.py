"""Says which normalisations a verifier may choose among."""

from collections.abc import Sequence

from polyfuse.core.components import Combiner
from polyfuse.core.errors import DataError
from polyfuse.core.members import Member
from polyfuse.core.recipe import Recipe
from polyfuse.core.verification.normalisation import CLASS_FREE, LEAST_CLASSES, Method
from polyfuse.datasets.samples import Dataset


def methods_to_try(asked: str, train: Dataset, class_free: bool = False) -> list[Method]:
    """Resolve `auto`, and refuse a method that needs more classes."""
    offered = [
        method
        for method in LEAST_CLASSES
        if method == asked or (asked == "auto" and (method in CLASS_FREE or not class_free))
    ]
    classes, labels = len(train.classes), train.nouns.labels
    if not (possible := [method for method in offered if classes >= LEAST_CLASSES[method]]):
        raise DataError(
            f"The normalisation {asked} needs {LEAST_CLASSES[offered[0]]} {labels}, and there are "
            f"{classes}. Add {labels}, or use --normalisation auto."
        )
    return possible


def methods_for(
    asked: str, recipe: Recipe, train: Dataset, members: Sequence[Member], combiner: Combiner | None
) -> tuple[Method, ...]:
    """`auto` never picks what alone would keep a model from enrolling."""
    is_tied = combiner is not None and combiner.depends_on_classes()
    can_enroll = all(member.classifier.can_enroll() for member in members) and not is_tied
    methods = methods_to_try(asked, train, can_enroll)
    if not recipe.closed_set and "t-norm" in methods and "best-other" in methods:
        # A stranger also has a best class, often by a margin, so this hides them badly.
        methods.remove("best-other")
    return tuple(methods)
