"""The steps that `train`, `compare` and `search` all start with."""

from collections.abc import Sequence
from typing import Any

from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.datasets.loading import AnyPath, Source
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.workflows.alternatives import settled
from polyfuse.workflows.corpus import Corpus
from polyfuse.workflows.fitting import match_source, recipe_for
from polyfuse.workflows.lab import Lab
from polyfuse.workflows.plans import Plan, as_list, command_line, valid_seed
from polyfuse.workflows.workers import Workers


class Setup:
    """A run's options. Whatever is wrong with them fails here, before any data is read."""

    def __init__(
        self,
        data: AnyPath,
        *,
        recipe: AnyPath | None,
        pairs: Sequence[str] | None,
        add_pairs: Sequence[str] | None,
        tune: AnyPath | None,
        background: AnyPath | None,
        channel: int | None,
        encoder: AnyPath | None,
        seed: int,
        store: AnyPath | None,
        jobs: int | None,
        fresh: bool,
        **changes: Any,
    ) -> None:
        """`changes` replace the recipe's keys, unless they are None."""
        self.registry, self.seed = Registry(encoder), valid_seed(seed)
        self.source, self._tune, self._background = Source(data, channel), tune, background
        self.recipe_name, self.recipe = recipe_for(
            self.source, self.registry, recipe, pairs, add_pairs, **changes
        )
        self.cache, self.workers = Cache(Store(store), fresh), Workers(jobs)
        self._typed = {
            **{"recipe": recipe, "pair": as_list(pairs), "add_pair": as_list(add_pairs)},
            **{**changes, "tune": tune, "background": background},
            **{"channel": channel, "encoder": encoder, "seed": seed or None},
        }

    def load(self, widest: Plan) -> Corpus:
        """Read and check the data, given a plan with every pair that may be trained."""
        match_source(self.source, widest.features)
        corpus = Corpus.load(self.source, self._tune, self._background)
        self.cache.store.require_writable()
        return corpus

    def settled(self, corpus: Corpus) -> Recipe:
        """Return the recipe, with each `a|b` settled on the tuning data."""
        return settled(self.registry, self.recipe, corpus, self.cache, self.workers, self.seed)

    def lab(self, plan: Plan) -> Lab:
        return Lab(plan, self.cache, self.workers, self.seed)

    def command(self, kind: str, **options: Any) -> str:
        """Write the command that repeats the run."""
        return command_line(kind, self.source.path, **options, **self._typed)
