"""Where a run computes, and where it keeps what it has computed."""

from typing import NamedTuple

from polyfuse.extraction.feature_cache import FeatureCache
from polyfuse.extraction.kind import InputKind
from polyfuse.parallel import Workers
from polyfuse.storage.cache import Cache


class Workspace(NamedTuple):
    kind: InputKind
    features: FeatureCache
    cache: Cache
    workers: Workers

    @classmethod
    def of(cls, kind: InputKind, cache: Cache, workers: Workers) -> "Workspace":
        return cls(kind, FeatureCache(kind, workers, cache), cache, workers)
