"""The steps that `train`, `compare` and `search` all start with."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from polyfuse.core.bands import Band
from polyfuse.core.errors import UsageError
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
from polyfuse.workflows.survey import common_band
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
        scheduler: str | None,
        fresh: bool,
        **changes: Any,
    ) -> None:
        """`changes` replace the recipe's keys, unless they are None."""
        self.registry, self.seed = Registry(encoder), valid_seed(seed)
        self.source, self._tune, self._background = Source(data, channel), tune, background
        self.recipe_name, self.recipe = recipe_for(
            self.source, self.registry, recipe, pairs, add_pairs, **changes
        )
        self.cache, self.workers = Cache(Store(store), fresh), Workers(jobs, scheduler)
        self._typed = {
            **{"recipe": recipe, "pair": as_list(pairs), "add_pair": as_list(add_pairs)},
            **{**changes, "tune": tune, "background": background},
            **{"channel": channel, "encoder": encoder, "seed": seed or None},
        }

    def load(self, widest: Plan) -> Corpus:
        """Read and check the data, given a plan with every pair that may be trained.

        If some of it is narrow-band, `recipe` gains the band that all of it has.
        """
        match_source(self.source, widest.features)
        if self.recipe.band and not widest.hears_voices:
            raise UsageError("A band is for audio, which none of these features reads.")
        corpus = Corpus.load(self.source, self._tune, self._background)
        widest.require_few_classes(len(corpus.train.classes), corpus.train.source)
        self.cache.store.require_writable()
        self._lab = Lab(widest, self.cache, self.workers, self.seed)
        datasets, is_open = [s.dataset for s in corpus.splits()], self.recipe.band is None
        if widest.hears_voices and is_open and (band := common_band(self._lab, datasets)):
            self._listen_to(band)
        return corpus

    def settled(self, corpus: Corpus) -> Recipe:
        """Return the recipe, with each `a|b` settled on the tuning data."""
        return settled(self.registry, self.recipe, corpus, self._lab)

    def lab(self, plan: Plan) -> Lab:
        """Return a lab for some of the widest plan's pairs."""
        return self._lab.narrowed(plan)

    def command(self, kind: str, **options: Any) -> str:
        """Write the command that repeats the run."""
        return command_line(kind, self.source.path, **options, **self._typed)

    def _listen_to(self, band: Band) -> None:
        self.recipe = replace(self.recipe, band="{}-{}".format(*band))
        plan, unsaved = dataclasses.replace(self._lab.plan, recipe=self.recipe), self._lab.unsaved
        self._lab = Lab(plan, self.cache, self.workers, self.seed)
        self._lab.unsaved = unsaved
