"""The steps that `train`, `compare` and `search` start with: read, check, extract and screen."""

from collections.abc import Iterable
from dataclasses import replace

from polyfuse.datasets.loading import without_copies
from polyfuse.datasets.samples import Dataset
from polyfuse.datasets.sources import Source
from polyfuse.extraction.kinds import kind_for
from polyfuse.scoring.workspace import Workspace
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.training.corpus import Corpus
from polyfuse.training.normalisations import methods_to_try
from polyfuse.training.options import Options
from polyfuse.training.plan import Plan
from polyfuse.training.screening import screened


def read_corpus(
    options: Options, source: Source, plan: Plan, normalisations: Iterable[str]
) -> tuple[Source, Corpus]:
    """List the data and check it, decoding nothing. The source comes back ready for more."""
    kind = kind_for(plan.features, plan.recipe)
    source = kind.accepted(source)
    corpus = Corpus(
        source.dataset("train"),
        source.companion("tune", options.tune),
        source.companion("background", options.background),
    )
    corpus.require_sound(kind)
    plan.require_few_classes(len(corpus.train.classes), corpus.train.source)
    for method in normalisations:
        methods_to_try(method, corpus.train)
    return source, corpus


def prepare(options: Options, plan: Plan, corpus: Corpus) -> tuple[Plan, Corpus, Workspace]:
    """Fit the recipe to the data, and leave out what decoding shows to be copies or misfiled."""
    cache = Cache(Store(options.store), options.fresh)
    workers = options.workers()
    cache.store.require_writable()
    work = Workspace.of(kind_for(plan.features, plan.recipe), cache, workers)
    plan = replace(plan, recipe=work.kind.adapted(plan.recipe, corpus.datasets(), work.features))
    if (kind := kind_for(plan.features, plan.recipe)).key != work.kind.key:
        work = Workspace.of(kind, cache, workers)
    work.features.take_inventories(corpus.datasets())
    corpus = _as_decoded(work, corpus)
    work.features.take_inventories(corpus.datasets())
    for dataset in filter(None, (corpus.train, corpus.tune)):
        work.features.inventory(dataset).require_evidence(dataset)
    return plan, corpus if options.keep_all else screened(work, plan, corpus), work


def _as_decoded(work: Workspace, corpus: Corpus) -> Corpus:
    inventory = work.features.inventory
    for dataset in corpus.datasets():
        inventory(dataset).require_readable(dataset)
    if not any(inventory(dataset).contents for dataset in corpus.datasets()):
        return corpus

    def decoded(dataset: Dataset) -> Dataset:
        return without_copies(inventory(dataset).with_contents(dataset))

    corpus = corpus.changed(decoded)
    corpus.require_sound(work.kind)
    return corpus
