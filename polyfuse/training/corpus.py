"""The datasets of a run in their roles, checked against each other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from polyfuse.core.errors import DataError
from polyfuse.datasets import checks
from polyfuse.datasets.samples import Dataset
from polyfuse.extraction.kind import InputKind
from polyfuse.storage.runs import Split

_ROLES = {"train": "training", "tune": "tuning"}


@dataclass(frozen=True)
class Corpus:
    train: Dataset
    tune: Dataset | None
    background: Dataset | None
    #: Pairs of classes that seem to be one person.
    same_people: tuple[tuple[str, str], ...] = ()

    def splits(self) -> list[Split]:
        roles = {"train": self.train, "tune": self.tune, "background": self.background}
        return [Split(role, dataset) for role, dataset in roles.items() if dataset]

    def datasets(self) -> list[Dataset]:
        return [split.dataset for split in self.splits()]

    def changed(self, change: Callable[[Dataset], Dataset]) -> "Corpus":
        changed: dict[str, Any] = {split.name: change(split.dataset) for split in self.splits()}
        return replace(self, **changed)

    def require_sound(self, kind: InputKind) -> None:
        kind.require_trainable(self.train)
        checks.require_several_classes(self.train)
        if self.tune:
            checks.require_known_classes(self.tune, self.train.classes)
            checks.require_every_class(self.tune, self.train.classes)
            require_new(kind, self.tune, self.splits()[:1])
        if self.background:
            role = f"background {kind.nouns.labels}"
            checks.require_other_classes(self.background, self.train.classes, role)
            require_new(kind, self.background, self.splits()[:-1])


def require_new(kind: InputKind, dataset: Dataset, splits: Iterable[Split]) -> None:
    """Refuse samples that already played another role, even under a new name."""
    for split in splits:
        if shared := kind.first_shared(dataset, split.dataset.samples):
            ours, theirs = (sample.name for sample in shared)
            also = "" if ours == theirs else f", as {theirs}"
            raise DataError(
                f"{ours} is also in the {_ROLES.get(split.name, split.name)} data{also}, which "
                "would flatter the results. Leave it out of one."
            )
