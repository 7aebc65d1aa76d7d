"""The datasets of a run in their roles, checked against each other before any work starts."""

from dataclasses import dataclass

from polyfuse.datasets import checks
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.datasets.samples import Dataset
from polyfuse.storage.runs import Split


@dataclass(frozen=True)
class Corpus:
    train: Dataset
    tune: Dataset | None
    background: Dataset | None

    @classmethod
    def load(cls, source: Source, tune: AnyPath | None, background: AnyPath | None) -> "Corpus":
        train = source.dataset("train")
        corpus = cls(
            train, source.companion("tune", tune), source.companion("background", background)
        )
        checks.require_several_classes(train)
        if corpus.tune:
            checks.require_known_classes(corpus.tune, train.classes)
            checks.require_every_class(corpus.tune, train.classes)
            checks.require_unseen(corpus.tune, train.samples, "training")
        if corpus.background:
            checks.require_other_classes(corpus.background, train.classes, "background speakers")
            require_new(corpus.background, corpus.splits()[:-1])
        return corpus

    def splits(self) -> list[Split]:
        roles = {"train": self.train, "tune": self.tune, "background": self.background}
        return [Split(role, dataset) for role, dataset in roles.items() if dataset]


def require_new(dataset: Dataset, splits: list[Split]) -> None:
    """Refuse audio that a model has already heard."""
    words = {"train": "training", "tune": "tuning"}
    for split in splits:
        checks.require_unseen(dataset, split.dataset.samples, words.get(split.name, split.name))
